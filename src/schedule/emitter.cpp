#include "schedule/emitter.h"

#include <algorithm>
#include <ranges>

namespace intarsia::schedule {
namespace {

using ir::Scalar;

bool is_immediate(const ir::Op& op) { return op.is(ir::kConstant) && op.get<Tensor>().size() == 1; }

}  // namespace

Storage Storage::at(const Value& tensor, const plan::Place& place) {
  ir::IndexMap map = ir::IndexMap::identity(index::make_axes(tensor->shape()));
  std::ranges::transform(map.results, place.corner, map.results.begin(), std::plus());
  return {place.buffer.tensor->type, place.buffer.layout, std::move(map)};
}

Values tensors_in_memory(const plan::Group& group) {
  Values tensors = group.inputs();
  std::erase_if(tensors, [](const Value& tensor) { return is_immediate(*tensor); });
  tensors.push_back(group.root());
  return tensors;
}

kernel::Place Emitter::place_of(const Value& tensor, const Exprs& point) const {
  const Storage& storage = storages_.at(tensor);
  return {storage.buffer, storage.place.at(point).results};
}

Exprs Emitter::point_of(const Value& member, const Site& site) const {
  return index::Substitution(group_.anchor->axes, site.point)(group_.points.at(member));
}

void Emitter::begin(const Site& site) {
  site_ = site;
  computed_.clear();
}

Predicate Emitter::has_term(const Value& reduction, const Site& site) const {
  Predicate defined;
  for (const ir::Operand& operand : reduction->operands)
    defined.require(operand.map->at(point_of(reduction, site)).defined);
  return defined;
}

Value Emitter::factor(const Value& reduction, size_t operand, const Site& site) {
  begin(site);
  return element(reduction->operand(operand), reduction->map(operand).at(point_of(reduction, site)).results,
                 {});
}

Value Emitter::load_word(const Value& tensor, const Exprs& point, const Word& word) {
  kernel::Place place = place_of(tensor, point);
  place.access = kernel::Access::Gather;
  place.lanes = {word.part};
  return builder_.load(place, mask(point, word.exists, place.lanes));
}

/// By shifts, which cost far less than shuffles of bytes. A part that does not exist reads the nearest
/// element.
Value Emitter::assemble_word(const Value& tensor, const Exprs& point, const Word& word, ElementType type) {
  using enum ElementType;
  const int bits = info(type).bits;
  Value whole;
  for (int64_t part = 0; part < word.dot.depth() && part <= word.last.range().high; ++part) {
    Exprs at = index::Substitution(word.part, part)(point);
    for (auto&& [subscript, moving, extent] : std::views::zip(at, point, tensor->shape())) {
      if (!word.exists.always() && depends_on(moving, word.part))
        subscript = max(min(subscript, extent - 1), 0);
    }
    const Value code = builder_.cast(builder_.cast(element(tensor, at, {}), bits == 8 ? U8 : U16), U32);
    whole = whole
                ? builder_.apply(
                      Scalar::Or,
                      {whole, builder_.apply(Scalar::ShiftLeft,
                                             {code, builder_.scalar(U32, static_cast<double>(part * bits))})})
                : code;
  }
  return builder_.split(whole ? whole : builder_.scalar(U32, 0), type);
}

Value Emitter::accumulate_word(const Value& product, const Site& site, const Word& word, const Value& total) {
  begin(site);
  const auto point = [&](size_t operand) {
    return product->map(operand).at(point_of(product, site)).results;
  };
  const auto read = [&](size_t operand, ElementType type) {
    return word.lies_together[operand]
               ? builder_.cast(load_word(product->operand(operand), point(operand), word), type)
               : assemble_word(product->operand(operand), point(operand), word, type);
  };
  // Weights of zero cancel the parts that do not exist.
  Value weights = read(1, word.dot.weights);
  if (!word.exists.always())
    weights = builder_.apply(Scalar::Select, {builder_.test(word.exists, {word.part}), weights,
                                              builder_.scalar(word.dot.weights, 0)});
  return builder_.dot(word.dot.largest_weight ? kernel::Dot::ShortPairs : kernel::Dot::Any,
                      read(0, word.dot.data), weights, total);
}

Value Emitter::accumulate(const Value& reduction, const Site& site, const Value& total) {
  const auto term = [&](size_t operand) {
    return builder_.cast(factor(reduction, operand, site), total->element());
  };
  const Value first = term(0);
  if (!reduction->is(graph::kContract)) return builder_.apply(graph::combiner(*reduction), {total, first});
  return builder_.apply(Scalar::MultiplyAdd, {first, term(1), total});
}

void Emitter::store(const Site& site) {
  begin(site);
  const Value& root = group_.root();
  Exprs point = point_of(root, site);
  point.resize(root->rank());
  const Value value = results_.contains(root) ? results_.at(root) : compute(*root, point, {});
  builder_.store(place_of(root, point), value, builder_.mask(site.inside));
}

Value Emitter::mask(const Exprs& point, Predicate needed, const Variables& parts) {
  Variables lanes;
  collect_variables(site_.lane, lanes);
  if (!lanes.empty() && depends_on(point, lanes[0])) needed.require(site_.inside);
  return builder_.mask(needed, parts);
}

/// Where `needed` is false, `point` may lie outside the tensor, and the result does not matter.
Value Emitter::element(const Value& tensor, const Exprs& point, const Predicate& needed) {
  if (results_.contains(tensor)) return results_.at(tensor);
  if (is_immediate(*tensor))
    return builder_.scalar(tensor->element(), ir::to_numbers(tensor->get<Tensor>())[0]);
  Value& value = computed_[{tensor, point, needed.conditions()}];
  if (value) return value;
  return value = storages_.contains(tensor) ? builder_.load(place_of(tensor, point), mask(point, needed))
                                            : compute(*tensor, point, needed);
}

Value Emitter::compute(const ir::Op& op, const Exprs& point, const Predicate& needed) {
  if (op.is(ir::kIndex)) return builder_.index(index::Substitution(op.axes, point)(op.get<Expr>()));
  if (op.is(graph::kView) || op.is(graph::kPin)) return first_defined(op, 0, point, needed);
  if (op.is(graph::kGather)) return gather(op, point, needed);
  Values operands;
  for (const auto& [value, map] : op.operands)
    operands.push_back(element(value, map->at(point).results, needed));
  return builder_.apply(op.variant.as<Scalar>(), operands, op.element());
}

Value Emitter::first_defined(const ir::Op& view, size_t operand, const Exprs& point,
                             const Predicate& needed) {
  const ir::IndexMap source = view.map(operand).at(point);
  if (source.defined.never()) return first_defined(view, operand + 1, point, needed);
  Predicate both = needed;
  both.require(source.defined);
  Value value = element(view.operand(operand), source.results, both);
  if (source.defined.always()) return value;
  return builder_.apply(Scalar::Select, {builder_.test(source.defined), value,
                                         first_defined(view, operand + 1, point, needed)});
}

Value Emitter::gather(const ir::Op& op, Exprs point, const Predicate& needed) {
  point.resize(op.axes.size());
  for (size_t axis = op.rank(); axis < op.axes.size(); ++axis) {
    const auto& [indices, map] = op.operands[1 + axis - op.rank()];
    const Exprs where = map->at(point).results;
    const Value position = element(indices, where, needed);
    point[axis] =
        builder_.bind(position, op.axes[axis].extent(), graph::gather_fault(op), mask(where, needed));
  }
  return element(op.operand(0), op.map(0).at(point).results, needed);
}

}  // namespace intarsia::schedule
