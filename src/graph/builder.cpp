#include "graph/builder.h"

#include <algorithm>

#include "index/text.h"

namespace intarsia::graph {

Variable Builder::new_size(std::optional<Expr> value, std::string label) {
  std::vector<ir::Size>& sizes = function().sizes;
  sizes.push_back({Variable::size(fmt::format("n{}", sizes.size())), std::move(value), std::move(label)});
  return sizes.back().symbol;
}

Expr Builder::free_size(std::string label) { return new_size(std::nullopt, std::move(label)); }

Expr Builder::name(const Expr& size) {
  require(size, "a size is negative", {size});
  if (!symbols_.contains(size)) symbols_[size] = new_size(size, {});
  return symbols_[size];
}

Expr Builder::abbreviate(const Expr& size) {
  constexpr int64_t kMostWeight = 12;
  return size.weight() > kMostWeight ? name(size) : size;
}

void Builder::require(const Expr& holds, const std::string& message, const Exprs& shown) {
  const ir::Predicate predicate{holds};
  if (predicate.never()) {
    fail<InvalidInput>("{} (got {})", message,
                       join(shown, " and ", [](const Expr& e) { return to_string(e); }));
  }
  std::vector<ir::Requirement>& requirements = function().requirements;
  if (predicate.always() || std::ranges::contains(requirements, holds, &ir::Requirement::holds)) return;
  requirements.push_back({holds, message, shown});
}

Expr Builder::equate(const Expr& a, const Expr& b, const std::string& message) {
  require(equality(a, b), message, {a, b});
  return b.is_constant() ? b : a;
}

Expr Builder::broadcast_sizes(const Expr& a, const Expr& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  const auto sources = [&](const Expr& size) {
    const auto found =
        std::ranges::find_if(broadcasts_, [&](const auto& entry) { return entry.second == size; });
    return found == broadcasts_.end() ? std::set{size} : found->first;
  };
  std::set<Expr> all = sources(a);
  all.merge(sources(b));
  if (all == sources(a)) return a;
  if (all == sources(b)) return b;

  require(max(equality(a, b), max(equality(a, 1), equality(b, 1))),
          "sizes that are broadcast together must be equal or 1", {a, b});
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? a : b;
  if (!broadcasts_.contains(all)) broadcasts_[all] = name(select(equality(a, 1), b, a));
  return broadcasts_[all];
}

Exprs Builder::broadcast_shapes(const std::vector<Exprs>& shapes) {
  Exprs result;
  for (const Exprs& shape : shapes) {
    if (shape.size() > result.size()) result.insert(result.begin(), shape.size() - result.size(), 1);
    const auto aligned = std::span(result).last(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis)
      aligned[axis] = broadcast_sizes(aligned[axis], shape[axis]);
  }
  return result;
}

Exprs Builder::broadcast_point(std::span<const Variable> axes, std::span<const Expr> shape) {
  Exprs point;
  for (const Variable& axis : axes.last(shape.size())) {
    const Expr& size = shape[point.size()];
    point.push_back(size == axis.extent() ? Expr(axis) : axis * select(size - 2, 1, 0));
  }
  return point;
}

Value Builder::input(std::string name, Type type) {
  return add({.def = &kInput, .type = std::move(type), .payload = std::move(name)});
}

void Builder::output(std::string name, Value value) {
  add({.def = &kOutput, .operands = {{std::move(value)}}, .payload = std::move(name)});
}

Value Builder::sizes(const Exprs& values) {
  if (std::ranges::all_of(values, &Expr::is_constant)) {
    Tensor tensor(ElementType::I64, {std::ssize(values)});
    std::ranges::copy(constant_values(values), tensor.elements<int64_t>().begin());
    return constant(tensor);
  }
  const Variables axes = index::make_axes(Exprs{std::ssize(values)});
  return index(pick(values, axes[0]), axes);
}

Value Builder::add_indexed(const ir::OpDef& def, ir::Variant variant, ElementType element, int rank,
                           std::vector<Operand> operands) {
  const Variables axes = operands.at(0).map.value().domain;
  for (const Variable& axis : axes) require(axis.extent(), "a size is negative", {axis.extent()});
  return add({&def, variant, {element, extents(std::span(axes).first(rank))}, axes, std::move(operands)});
}

Value Builder::view(Value x, IndexMap map, Value fill) {
  if (map.is_identity() && extents(map.domain) == x->shape()) return x;
  std::vector<Operand> operands{{x, map}};
  if (fill && !map.defined.always()) operands.push_back({std::move(fill), IndexMap{map.domain, {}, {}}});
  return add_indexed(kView, {}, x->element(), std::ssize(map.domain), std::move(operands));
}

Value Builder::concat(const Values& pieces, int axis) {
  if (pieces.size() == 1) return pieces[0];
  Exprs shape = pieces.at(0)->shape();
  for (const Value& piece : std::span(pieces).subspan(1)) {
    check<InvalidInput>(piece->rank() == shape.size(), "the pieces have {} and {} axes", shape.size(),
                        piece->rank());
    for (int i = 0; i < shape.size(); ++i) {
      const Expr& size = piece->shape()[i];
      shape[i] =
          i == axis ? shape[i] + size : equate(shape[i], size, "joined tensors must agree on other axes");
    }
  }
  const Variables axes = index::make_axes(shape);
  std::vector<Operand> operands;
  Expr start;
  for (const Value& piece : pieces) {
    IndexMap map = IndexMap::identity(axes);
    map.results.at(axis) = axes[axis] - start;
    map.defined = ir::Predicate::within(map.results[axis], piece->shape()[axis]);
    start += piece->shape()[axis];
    operands.push_back({piece, std::move(map)});
  }
  return add_indexed(kConcat, {}, pieces[0]->element(), std::ssize(shape), std::move(operands));
}

Value Builder::pin(Pin kind, const Value& x, const ir::Layout& layout) {
  const Variables axes = index::make_axes(x->shape());
  Op op{&kPin, kind, x->type, axes, {{x, IndexMap::identity(axes)}}, layout, {}, origins()};
  // A node that changes nothing still has to read its operand as it was pinned.
  if (kind == Pin::Operand && x->is(kPin, Pin::Operand)) {
    if (x->get<ir::Layout>() == layout) {
      inherit_origins(op, *x);
    } else {
      op.operands[0].value = add({&kView, {}, x->type, axes, op.operands, {}, {}, x->origins});
    }
  }
  return add(std::move(op));
}

Value Builder::elementwise(Scalar function, const Values& operands, std::optional<ElementType> result) {
  std::vector<Exprs> shapes;
  std::vector<ElementType> elements;
  for (const Value& operand : operands) {
    shapes.push_back(operand->shape());
    elements.push_back(operand->element());
  }
  const ElementType element = result_type(function, elements, result);
  if (describe(function).signature == ir::Signature::Conversion && element == elements[0]) return operands[0];
  const Variables axes = index::make_axes(broadcast_shapes(shapes));
  std::vector<Operand> indexed;
  for (const Value& operand : operands) {
    indexed.push_back({operand, IndexMap{axes, broadcast_point(axes, operand->shape()), {}}});
  }
  return add_indexed(kElementwise, function, element, std::ssize(axes), std::move(indexed));
}

Value Builder::contract(int rank, Operand a, Operand b) {
  const ElementType element = a.value->element();
  check<InvalidInput>(b.value->element() == element, "the operands mix {} and {}", info(element).name,
                      info(b.value->element()).name);
  return add_indexed(kContract, {}, element, rank, {std::move(a), std::move(b)});
}

Value Builder::reduce(Scalar function, int rank, Operand x) {
  const ElementType element = x.value->element();
  return add_indexed(kReduce, function, element, rank, {std::move(x)});
}

Value Builder::gather(int rank, Operand data, const std::vector<Operand>& indices) {
  const ElementType element = data.value->element();
  std::vector<Operand> operands{std::move(data)};
  operands.append_range(indices);
  return add_indexed(kGather, {}, element, rank, std::move(operands));
}

}  // namespace intarsia::graph
