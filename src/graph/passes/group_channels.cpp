#include "graph/passes/group_channels.h"

#include <algorithm>
#include <limits>

#include "graph/channels.h"
#include "ir/rewriter.h"

namespace intarsia::graph {
namespace {

/// Bounds the recursion from a piece back to the product that computes it.
constexpr int kLongestEpilogue = 32;

class ChannelGrouper {
 public:
  explicit ChannelGrouper(const Function& graph) : users_(find_users(graph)), builder_(graph) {}

  Function run(const Function& graph) {
    for (int64_t reader = 0; reader < graph.body.size(); ++reader) note_reads(*graph.body[reader], reader);
    return rewrite(graph, builder_, [&](ir::Rewriter& rewriter, const Value& old) {
      Value copy = rewriter.copy(old);
      if (!first_readers_.contains(old) || users_.at(old).size() > 1) return copy;
      const int axis = *joined_axis(*users_.at(old)[0]);
      const Table order = sorting_order(first_readers_.at(old));
      if (std::ranges::is_sorted(order)) return copy;
      ir::ValueMap<Value> done;
      const Value permuted = permute(copy, {axis, order, done}, kLongestEpilogue);
      builder_.set_origins({});
      return permuted ? pick_channels(builder_, permuted, axis, sorting_order(order)) : copy;
    });
  }

 private:
  struct Permutation {
    int axis;
    const Table& order;
    ir::ValueMap<Value>& done;
  };

  void note_reads(const Op& op, int64_t reader) {
    for (const auto& [read, map] : op.operands) {
      const Value value = unpinned(read);
      const auto axis = value->is(kConcat) && map ? joined_axis(*value) : std::nullopt;
      const auto along =
          axis && fits_table(value->shape()[*axis]) ? sole_axis(op, map->results[*axis]) : std::nullopt;
      if (!along || !map->results[*axis].as_atom() ||
          map->results[*axis].as_atom()->kind != index::AtomKind::Lookup)
        continue;
      for (const int64_t channel : tabulate(map->results[*axis], op.axes[*along]))
        note_read(value, *axis, channel, reader);
    }
  }

  void note_read(Value tensor, int axis, int64_t channel, int64_t reader) {
    while (tensor->is(kConcat) && joined_axis(*tensor) == axis) {
      auto piece = tensor->operands.begin();
      for (; channel >= constant_value(piece->value->shape()[axis]); ++piece)
        channel -= constant_value(piece->value->shape()[axis]);
      tensor = Value(piece->value);
    }
    Table& readers = first_readers_[tensor];
    readers.resize(constant_value(tensor->shape()[axis]), std::numeric_limits<int64_t>::max());
    readers[channel] = std::min(readers[channel], reader);
  }

  /// `value` with its channels in the new order, or null if more than weights would have to move.
  Value permute(const Value& value, const Permutation& permutation, int depth) {
    if (permutation.done.contains(value)) return permutation.done.at(value);
    if (depth == 0 || (!value->is(kElementwise) && !value->is(kContract) && !value->is(kPin, Pin::Result)))
      return nullptr;
    Op op = *value;
    const Variable& axis = op.axes[permutation.axis];
    for (Operand& operand : op.operands) {
      if (depends_on(operand.map->defined.conditions(), axis)) return nullptr;
      if (!depends_on(operand.map->results, axis) ||
          reorder_weights(builder_, operand, axis, permutation.order))
        continue;
      const bool is_epilogue =
          !op.is(kContract) && operand.map->is_identity() && operand.value->shape() == op.shape();
      operand.value = is_epilogue ? permute(operand.value, permutation, depth - 1) : nullptr;
      if (!operand.value) return nullptr;
    }
    return permutation.done[value] = builder_.add(std::move(op));
  }

  ir::ValueMap<Values> users_;
  ir::Builder builder_;
  /// For each channel of a piece.
  ir::ValueMap<Table> first_readers_;
};

}  // namespace

Function group_channels(const Function& graph) { return ChannelGrouper(graph).run(graph); }

}  // namespace intarsia::graph
