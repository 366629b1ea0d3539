#pragma once

#include <set>

#include "graph/ops.h"

/// What the passes that reorder channels share. A channel is a position along any axis of constant extent.
namespace intarsia::graph {

/// For each channel of one tensor, the channel of another that holds it.
using Table = std::vector<int64_t>;

Table identity_table(int64_t channels);
/// The positions of `keys`, in the order of their values.
Table sorting_order(const Table& keys);

/// Whether an axis is constant and short enough for a table.
bool fits_table(const Expr& extent);
/// The position among `op`'s axes of the one variable that `subscript` uses, if that axis fits a table.
std::optional<int> sole_axis(const Op& op, const Expr& subscript);
/// The value of `subscript` at each position of `axis`, its one variable.
Table tabulate(const Expr& subscript, const Variable& axis);

/// A view that has channel `table[i]` of `x` as its channel `i`, or zeros where that is -1.
Value pick_channels(ir::Builder& builder, const Value& x, int axis, const Table& table);

/// The axis along which a concatenation joins its pieces, if they lie at constant places that fit a table.
/// There is none if all pieces but the last are empty.
std::optional<int> joined_axis(const Op& concat);

/// For each value, the axes whose order will cost nothing, since a product with constant weights sums over
/// them, either at once or after ops that treat each channel by itself. An output has none, and neither has a
/// piece of a concatenation unless those are yet to be merged.
ir::ValueMap<std::set<int>> find_unordered_axes(const Function& graph, bool merges_concats);

/// Makes `operand`, a constant that has `axis` as a subscript, supply channel `table[i]` at position `i` of
/// that axis. Returns false if the operand is anything else.
bool reorder_weights(ir::Builder& builder, Operand& operand, const Variable& axis, const Table& table);

}  // namespace intarsia::graph
