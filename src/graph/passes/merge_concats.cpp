#include "graph/passes/merge_concats.h"

#include <algorithm>

#include "graph/builder.h"
#include "graph/channels.h"
#include "ir/rewriter.h"

namespace intarsia::graph {
namespace {

/// Some channels of a tensor.
struct Part {
  Value source;
  Table channels;
};

/// Any other value would have to be copied into a concatenation, so a part of it is better than the whole.
bool can_live_in_concat(const Op& op) {
  return !op.is(kInput) && !op.is(kConstant) && !op.is(kPin, Pin::Operand);
}

/// Whether a view does no more than pick channels along `axis`.
bool picks_channels(const Op& op, int axis) {
  if (!op.is(kView) || op.operands.size() > 1 || op.operand(0)->rank() != op.rank()) return false;
  for (int other = 0; other < op.rank(); ++other) {
    const Expr& subscript = op.map(0).results[other];
    const Expr& extent = op.operand(0)->shape()[other];
    const bool is_kept = subscript == op.axes[other] && extent == op.shape()[other];
    const bool is_picked =
        fits_table(extent) && (subscript.is_constant() || sole_axis(op, subscript) == axis);
    if (!(other == axis ? is_picked : is_kept)) return false;
  }
  return can_live_in_concat(*op.operand(0));
}

class ConcatMerger {
 public:
  explicit ConcatMerger(const Function& graph)
      : unordered_(find_unordered_axes(graph, true)), builder_(graph) {}

  Function run(const Function& graph) {
    return rewrite(graph, builder_, [&](ir::Rewriter& rewriter, const Value& old) {
      if (!old->is(kConcat)) return rewriter.copy(old);
      const Op op = rewriter.translate(*old);
      const auto axis = joined_axis(op);
      // Reading through a table takes one copy at worst, where each piece that is a view takes its own.
      const auto views =
          std::ranges::count_if(op.operands, [](const Operand& piece) { return piece.value->is(kView); });
      const Value merged = axis ? merge(op, *axis, views > 1 || unordered_.at(old).contains(*axis)) : nullptr;
      return merged ? merged : adopt_pieces(builder_.add(op));
    });
  }

 private:
  struct Home {
    Value concat;
    size_t piece;
  };

  Value adopt_pieces(const Value& concat) {
    for (size_t piece = 0; piece < concat->operands.size(); ++piece) {
      if (can_live_in_concat(*concat->operand(piece)))
        homes_.emplace(concat->operand(piece), Home{concat, piece});
    }
    return concat;
  }

  /// A piece, as channels of the outermost tensor that holds them.
  Part locate(const Value& piece, int axis) const {
    Part part{piece, identity_table(constant_value(piece->shape()[axis]))};
    while (true) {
      const Op& source = *part.source;
      const auto home = homes_.find(part.source);
      if (home != homes_.end() && joined_axis(*home->second.concat) == axis) {
        const int64_t start = constant_value(corner_of(*home->second.concat, home->second.piece)[axis]);
        for (int64_t& channel : part.channels) channel += start;
        part.source = home->second.concat;
      } else if (picks_channels(source, axis)) {
        const Table table = tabulate(source.map(0).results[axis], source.axes[axis]);
        for (int64_t& channel : part.channels) channel = table[channel];
        part.source = source.operand(0);
      } else {
        return part;
      }
    }
  }

  Value merge(const Op& concat, int axis, bool allows_table) {
    Values sources;
    ir::ValueMap<int64_t> starts;
    int64_t total = 0;
    Table table;
    for (const Operand& piece : concat.operands) {
      if (!fits_table(piece.value->shape()[axis])) return nullptr;
      const auto [source, channels] = locate(piece.value, axis);
      if (starts.emplace(source, total).second) {
        sources.push_back(source);
        total += constant_value(source->shape()[axis]);
      }
      for (const int64_t channel : channels) table.push_back(starts.at(source) + channel);
    }
    const bool is_slice =
        std::ranges::adjacent_find(table, [](int64_t a, int64_t b) { return b != a + 1; }) == table.end();
    if (!fits_table(total) || !(is_slice || allows_table)) return nullptr;
    const Value pool = sources.size() == 1 ? sources[0] : adopt_pieces(builder_.concat(sources, axis));
    // Sizes that are only required to be equal may have changed places.
    Exprs shape = pool->shape();
    shape[axis] = concat.shape()[axis];
    return shape == concat.shape() ? pick_channels(builder_, pool, axis, table) : nullptr;
  }

  ir::ValueMap<std::set<int>> unordered_;
  Builder builder_;
  ir::ValueMap<Home> homes_;
};

}  // namespace

Function merge_concats(const Function& graph) { return ConcatMerger(graph).run(graph); }

}  // namespace intarsia::graph
