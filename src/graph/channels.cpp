#include "graph/channels.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace intarsia::graph {
namespace {

constexpr int64_t kMostChannels = 1 << 14;

/// Whether a product sums over `subscript` of its operand, with weights that tell the channels apart. A
/// window also moves with the result, and its weights do not.
bool is_weighted_sum(const Op& op, size_t operand, const Expr& subscript) {
  if (!op.is(kContract) || !unpinned(op.operand(1 - operand))->is(kConstant)) return false;
  const auto moves = [&](const Variable& axis) { return depends_on(subscript, axis); };
  return std::ranges::any_of(extra_axes(op), moves) &&
         std::ranges::all_of(op.axes, [&](const Variable& axis) {
           return !moves(axis) || depends_on(op.map(1 - operand).results, axis);
         });
}

}  // namespace

Table identity_table(int64_t channels) {
  Table table(channels);
  std::ranges::iota(table, 0);
  return table;
}

Table sorting_order(const Table& keys) {
  Table order = identity_table(std::ssize(keys));
  std::ranges::stable_sort(order, {}, [&](int64_t position) { return keys[position]; });
  return order;
}

bool fits_table(const Expr& extent) {
  return extent.is_constant() && extent.constant_term() > 0 && extent.constant_term() <= kMostChannels;
}

std::optional<int> sole_axis(const Op& op, const Expr& subscript) {
  Variables used;
  collect_variables(subscript, used);
  if (used.size() != 1 || !fits_table(used[0].extent())) return std::nullopt;
  return std::ranges::find(op.axes, used[0]) - op.axes.begin();
}

Table tabulate(const Expr& subscript, const Variable& axis) {
  Table table = identity_table(constant_value(axis.extent()));
  for (int64_t& entry : table) entry = evaluate(subscript, [&](const Variable&) { return entry; });
  return table;
}

Value pick_channels(ir::Builder& builder, const Value& x, int axis, const Table& table) {
  Type type = x->type;
  type.shape[axis] = std::ssize(table);
  IndexMap map = IndexMap::identity(index::make_axes(type.shape));
  map.results[axis] = lookup(table, map.results[axis]);
  if (type == x->type && map.is_identity()) return x;
  map.defined = {map.results[axis]};
  Op view{&kView, {}, type, map.domain, {{x, map}}};
  if (!map.defined.always())
    view.operands.push_back({builder.scalar(type.element, 0), IndexMap{map.domain, {}, {}}});
  return builder.add(std::move(view));
}

std::optional<int> joined_axis(const Op& concat) {
  const Exprs corner = corner_of(concat, concat.operands.size() - 1);
  const auto found = std::ranges::find_if(corner, [](const Expr& start) { return start != 0; });
  const int axis = found - corner.begin();
  if (found == corner.end() || !fits_table(concat.shape()[axis])) return std::nullopt;
  // Free sizes may add up to a constant.
  const auto is_fixed = [&](const Operand& piece) { return piece.value->shape()[axis].is_constant(); };
  return std::ranges::all_of(concat.operands, is_fixed) ? std::optional(axis) : std::nullopt;
}

ir::ValueMap<std::set<int>> find_unordered_axes(const Function& graph, bool merges_concats) {
  ir::ValueMap<std::set<int>> unordered;
  std::set<Value> outputs;
  for (const Value& op : std::views::reverse(graph.body)) {
    std::set<int>& own = unordered[op];
    for (const Operand& operand : op->operands) {
      if (op->is(kOutput) || (op->is(kConcat) && !merges_concats)) outputs.insert(operand.value);
    }
    if (outputs.contains(op)) own.clear();
    if (op->is(kOutput) || op->is(kGather) || (own.empty() && !op->is(kContract))) continue;
    for (size_t operand = 0; operand < op->operands.size(); ++operand) {
      const auto& [value, map] = op->operands[operand];
      for (int axis = 0; axis < value->rank(); ++axis) {
        const Expr& subscript = map->results[axis];
        if (own.contains(sole_axis(*op, subscript).value_or(-1)) ||
            is_weighted_sum(*op, operand, subscript)) {
          unordered[value].insert(axis);
        }
      }
    }
  }
  return unordered;
}

bool reorder_weights(ir::Builder& builder, Operand& operand, const Variable& axis, const Table& table) {
  const Exprs& subscripts = operand.map->results;
  const auto moves = [&](const Expr& subscript) { return depends_on(subscript, axis); };
  const auto own = std::ranges::find(subscripts, Expr(axis));
  if (!unpinned(operand.value)->is(kConstant) || own == subscripts.end() ||
      std::ranges::count_if(subscripts, moves) > 1)
    return false;
  const Value weights = pick_channels(builder, unpinned(operand.value), own - subscripts.begin(), table);
  operand.value = operand.value->is(kPin) ? move_pin(builder, *operand.value, weights) : weights;
  return true;
}

}  // namespace intarsia::graph
