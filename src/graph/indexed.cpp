#include "graph/indexed.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace intarsia::graph {
namespace {

/// The axes of a new op, each of which stands for an expression over the old axes.
class Box {
 public:
  Expr add(const Expr& extent, const Expr& old) {
    point_.push_back(old);
    return axes_.emplace_back("i" + std::to_string(axes_.size()), extent);
  }
  void keep(const Variable& old) { renaming_.set(old, add(old.extent(), old)); }

  const Variables& axes() const { return axes_; }
  const index::Substitution& renaming() const { return renaming_; }
  IndexMap rename(const IndexMap& map) const {
    return {axes_, renaming_(map.results), map.defined.substitute(renaming_)};
  }
  /// A value that has the first of these axes, as the old op reads it.
  Operand read(const Value& value, const Variables& domain) const {
    return {value, IndexMap{domain, {point_.begin(), point_.begin() + value->rank()}, {}}};
  }

 private:
  Variables axes_;
  Exprs point_;
  index::Substitution renaming_;
};

/// A condition `taps + room >= 0`, in which only `taps` uses the summed axes.
struct Edge {
  Expr taps, room;
};

std::optional<Edge> as_edge(const Expr& condition, std::span<const Variable> summed) {
  Expr taps;
  int64_t unit = 0;
  for (const Variable& axis : summed) {
    const auto step = stride(condition, axis);
    if (!step || !step->is_constant() || (*step != 0 && !axis.extent().is_constant())) return std::nullopt;
    taps += *step * axis;
    unit = std::gcd(unit, step->constant_term());
  }
  unit = std::max<int64_t>(unit, 1);
  return Edge{taps / unit, (condition - taps) / unit};
}

Operand sum_at_once(ir::Builder& builder, const Operand& operand, std::span<const Variable> summed) {
  const IndexMap& map = *operand.map;
  Variables others = map.domain;
  std::erase_if(others, [&](const Variable& axis) { return std::ranges::contains(summed, axis); });
  const auto is_read_along = [&](const Variable& axis) { return depends_on(map.results, axis); };

  std::vector<Edge> edges;
  IndexMap rest{map.domain, map.results, {}};
  for (const Expr& condition : map.defined.conditions()) {
    const bool moves = std::ranges::any_of(
        others, [&](const Variable& axis) { return is_read_along(axis) && depends_on(condition, axis); });
    const auto edge = moves ? std::nullopt : as_edge(condition, summed);
    edge ? edges.push_back(*edge) : rest.defined.require(condition);
  }

  Box box;
  Exprs conditions;
  for (const auto& [taps, room] : edges) {
    // With less room no tap is inside, and with more all are.
    const int64_t most = std::min(-taps.range().low, room.range().high);
    const int64_t least = std::min(std::max(-taps.range().high - 1, room.range().low), most);
    conditions.push_back(box.add(most - least + 1, min(max(room, least), most) - least) + least);
  }
  for (const Variable& axis : others) {
    if (is_read_along(axis) || depends_on(rest.defined.conditions(), axis)) box.keep(axis);
  }
  const Type type{ElementType::I32, extents(box.axes())};
  for (const Variable& axis : summed) box.keep(axis);
  IndexMap terms = box.rename(rest);
  for (const auto& [edge, room] : std::views::zip(edges, conditions))
    terms.defined.require(box.renaming()(edge.taps) + room);
  return box.read(builder.add({&kReduce, Scalar::Add, type, box.axes(), {{operand.value, terms}}}),
                  map.domain);
}

}  // namespace

Operand through(const Operand& outer, size_t operand) {
  return {outer.value->operand(operand), outer.map->then(outer.value->map(operand))};
}

Operand apply(ir::Builder& builder, Scalar function, const std::vector<Operand>& operands,
              std::optional<ElementType> result) {
  const Variables& domain = operands.at(0).map->domain;
  Box box;
  for (const Variable& axis : domain) {
    if (std::ranges::any_of(operands,
                            [&](const Operand& each) { return depends_on(each.map->results, axis); }))
      box.keep(axis);
  }
  Op op{&kElementwise, function, {{}, extents(box.axes())}, box.axes()};
  for (const auto& [value, map] : operands) op.operands.push_back({value, box.rename(*map)});
  op.type.element = result_type(function, operand_elements(op), result);
  return box.read(builder.add(std::move(op)), domain);
}

Operand sum_over(ir::Builder& builder, const Operand& operand, std::span<const Variable> summed) {
  // The axes that no condition uses go first, so that they are not summed again for each edge.
  const IndexMap& map = *operand.map;
  Variables plain;
  Variables guarded;
  for (const Variable& axis : summed)
    (depends_on(map.defined.conditions(), axis) ? guarded : plain).push_back(axis);
  if (guarded.empty() || !stays_inside(operand)) return sum_at_once(builder, operand, summed);
  Operand partial = sum_at_once(builder, {operand.value, IndexMap{map.domain, map.results, {}}}, plain);
  partial.map->defined = map.defined;
  return sum_at_once(builder, partial, guarded);
}

bool stays_inside(const Operand& operand) {
  return std::ranges::equal(operand.map->results, operand.value->shape(), index::provably_within);
}

}  // namespace intarsia::graph
