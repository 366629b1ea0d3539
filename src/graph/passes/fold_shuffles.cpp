#include "graph/passes/fold_shuffles.h"

#include <algorithm>
#include <utility>

#include "graph/channels.h"
#include "graph/passes/compose_views.h"
#include "ir/rewriter.h"

namespace intarsia::graph {
namespace {

constexpr int64_t kLine = 16;

/// An axis of an op that some operands follow out of order, all through one subscript.
struct Shuffle {
  int axis;
  Expr subscript;
  int64_t source_channels;
};

/// A new form of the axis.
struct Reordering {
  Variable axis;
  Expr subscript;
  Table old_positions;
};

std::optional<Shuffle> find_shuffle(const Op& op) {
  for (const auto& [value, map] : op.operands) {
    for (int i = 0; i < value->rank() && !unpinned(value)->is(kConstant); ++i) {
      const Expr& subscript = map->results[i];
      const auto axis = sole_axis(op, subscript);
      if (axis && !stride(subscript, op.axes[*axis]) && fits_table(value->shape()[i])) {
        return Shuffle{*axis, subscript, constant_value(value->shape()[i])};
      }
    }
  }
  return std::nullopt;
}

Reordering in_ascending_order(const Variable& axis, Table sources) {
  Table order = sorting_order(sources);
  std::ranges::sort(sources);
  return {axis, lookup(std::move(sources), axis), std::move(order)};
}

/// Covers the sources with runs of `length`, or takes the whole of their tensor if that is hardly more.
/// Strangers, and a source that two runs cover, get the position -1.
Reordering in_whole_runs(const Variable& old, const Table& sources, int64_t source_channels, int64_t length) {
  Table starts;
  for (const int64_t source : std::set(sources.begin(), sources.end())) {
    if (starts.empty() || source >= starts.back() + length)
      starts.push_back(std::min(source, source_channels - length));
  }
  const bool is_whole = source_channels <= (std::ssize(starts) + 1) * length;
  const Variable axis(old.name(), is_whole ? source_channels : std::ssize(starts) * length);
  const Expr subscript = is_whole ? axis : lookup(starts, axis / length) + axis % length;

  Table positions(source_channels, -1);
  for (int64_t position = 0; position < sources.size(); ++position) positions[sources[position]] = position;
  Table old_positions = tabulate(subscript, axis);
  for (int64_t& entry : old_positions) entry = std::exchange(positions[entry], -1);
  return {axis, subscript, std::move(old_positions)};
}

/// Gives `op` the new axis, if only constants need the old order.
bool reorder(ir::Builder& builder, Op& op, const Shuffle& shuffle, const Reordering& reordering) {
  const Variable old = op.axes[shuffle.axis];
  op.axes[shuffle.axis] = reordering.axis;
  op.type.shape = extents(result_axes(op));
  for (Operand& operand : op.operands) {
    IndexMap& map = *operand.map;
    map.domain = op.axes;
    if (depends_on(map.defined.conditions(), old)) return false;
    const bool is_weights = reorder_weights(builder, operand, old, reordering.old_positions);
    for (int i = 0; i < operand.value->rank(); ++i) {
      if (!depends_on(map.results[i], old)) continue;
      if (!is_weights &&
          (map.results[i] != shuffle.subscript || operand.value->shape()[i] != shuffle.source_channels))
        return false;
      map.results[i] = is_weights ? reordering.axis : reordering.subscript;
    }
  }
  return true;
}

/// Null where the op has to keep its order.
Value fold(ir::Builder& builder, Op op, const Shuffle& shuffle, bool is_unordered) {
  const Variable old = op.axes[shuffle.axis];
  const Table sources = tabulate(shuffle.subscript, old);
  const std::set<int64_t> distinct(sources.begin(), sources.end());
  const bool is_inside = *distinct.begin() >= 0 && *distinct.rbegin() < shuffle.source_channels;
  if (distinct.size() < sources.size() || !is_inside) return nullptr;
  if (shuffle.axis >= op.rank()) {
    // An integer product takes its terms a word at a time, and weights of zero cancel the strangers.
    const bool takes_words = op.is(kContract) && op.element() == ElementType::I32 &&
                             is_narrow_integer(op.operand(0)->element()) &&
                             unpinned(op.operand(1))->is(kConstant);
    const Reordering sorted = takes_words ? in_whole_runs(old, sources, shuffle.source_channels,
                                                          4 / byte_size(op.operand(0)->element()))
                                          : in_ascending_order(old, sources);
    return reorder(builder, op, shuffle, sorted) ? builder.add(std::move(op)) : nullptr;
  }

  const Reordering reordering = in_whole_runs(old, sources, shuffle.source_channels, kLine);
  if (!is_unordered || !reorder(builder, op, shuffle, reordering)) return nullptr;
  const Value shuffled = builder.add(std::move(op));
  const Table read = tabulate(reordering.subscript, reordering.axis);
  Table places;
  for (const int64_t source : sources) places.push_back(std::ranges::find(read, source) - read.begin());
  builder.set_origins({});
  return pick_channels(builder, shuffled, shuffle.axis, places);
}

}  // namespace

Function fold_shuffles(const Function& graph) {
  const ir::ValueMap<std::set<int>> unordered = find_unordered_axes(graph, false);
  ir::Builder builder(graph);
  return rewrite(graph, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    read_through_views(builder, op);
    const auto shuffle = op.is(kElementwise) || is_reduction(op) ? find_shuffle(op) : std::nullopt;
    const Value folded =
        shuffle ? fold(builder, op, *shuffle, unordered.at(old).contains(shuffle->axis)) : nullptr;
    return folded ? folded : builder.add(std::move(op));
  });
}

}  // namespace intarsia::graph
