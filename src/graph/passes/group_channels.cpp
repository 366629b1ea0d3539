#include "graph/passes/group_channels.h"

#include <algorithm>
#include <limits>
#include <ranges>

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
      Permutation permutation{rewriter, axis, sorting_order(first_readers_.at(old))};
      if (std::ranges::is_sorted(permutation.order)) return copy;
      const Value permuted = permute(old, permutation, kLongestEpilogue);
      if (!permuted || needs_old_order(old, permutation)) return copy;
      builder_.set_origins({});
      return pick_channels(builder_, permuted, axis, sorting_order(permutation.order));
    });
  }

 private:
  struct Permutation {
    const ir::Rewriter& rewriter;
    int axis;
    Table order;
    /// For each old op that has been permuted, the new one.
    ir::ValueMap<Value> done = {};
  };

  void note_reads(const Op& op, int64_t reader) {
    for (const auto& [read, map] : op.operands) {
      const Value value = unpinned(read);
      const auto axis = value->is(kConcat) && map ? joined_axis(*value) : std::nullopt;
      const auto along = axis ? sole_axis(op, map->results[*axis]) : std::nullopt;
      const index::AtomNode* atom = along ? map->results[*axis].as_atom() : nullptr;
      if (!atom || atom->kind != index::AtomKind::Lookup) continue;
      for (const int64_t channel : tabulate(map->results[*axis], op.axes[*along])) {
        // Where the map is undefined, its table may point anywhere.
        if (channel >= 0 && channel < constant_value(value->shape()[*axis]))
          note_read(value, *axis, channel, reader);
      }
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

  /// The old `value` with its channels in the new order, or null if more than weights would have to move.
  Value permute(const Value& value, Permutation& permutation, int depth) {
    if (permutation.done.contains(value)) return permutation.done.at(value);
    if (depth == 0 || (!value->is(kElementwise) && !value->is(kContract) && !value->is(kPin, Pin::Result)))
      return nullptr;
    Op op = permutation.rewriter.translate(*value);
    const Variable& axis = op.axes[permutation.axis];
    for (size_t i = 0; i < op.operands.size(); ++i) {
      Operand& operand = op.operands[i];
      if (depends_on(operand.map->defined.conditions(), axis)) return nullptr;
      if (!depends_on(operand.map->results, axis) ||
          reorder_weights(builder_, operand, axis, permutation.order))
        continue;
      const bool is_epilogue =
          !op.is(kContract) && operand.map->is_identity() && operand.value->shape() == op.shape();
      operand.value = is_epilogue ? permute(value->operand(i), permutation, depth - 1) : nullptr;
      if (!operand.value) return nullptr;
    }
    return permutation.done[value] = builder_.add(std::move(op));
  }

  /// Whether an op behind the piece has another user, for which it would be computed a second time.
  bool needs_old_order(const Value& piece, const Permutation& permutation) const {
    const auto is_permuted = [&](const Value& op) { return permutation.done.contains(op); };
    return std::ranges::any_of(std::views::keys(permutation.done), [&](const Value& op) {
      return op != piece && !std::ranges::all_of(users_.at(op), is_permuted);
    });
  }

  ir::ValueMap<Values> users_;
  ir::Builder builder_;
  /// For each channel of a piece.
  ir::ValueMap<Table> first_readers_;
};

}  // namespace

Function group_channels(const Function& graph) { return ChannelGrouper(graph).run(graph); }

}  // namespace intarsia::graph
