#include "kernel/tile/insert_barriers.h"

#include <algorithm>

#include "index/invert.h"
#include "ir/rewriter.h"
#include "kernel/gpu/ops.h"
#include "kernel/gpu/place_shared.h"
#include "kernel/tile/divergence.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

struct Use {
  Touch touch;
  Value statement;
};

using Uses = std::vector<Use>;

class HazardFinder {
 public:
  explicit HazardFinder(const Function& kernel)
      : divergence_(kernel),
        thread_(thread_of(kernel)),
        changing_(changing_variables(kernel)),
        in_registers_(partitions_of(kernel)) {
    Uses pending;
    visit(kernel.body, pending);
  }

  bool needs_barrier(const Value& op) const { return guarded_.contains(op); }

 private:
  Uses uses_of(const Value& op) const {
    Uses uses;
    if (op->is(kAsync)) return uses;
    if (!is_statement(op)) {
      for (const Block& region : op->regions) {
        for (const Value& inner : region) uses.append_range(uses_of(inner));
      }
      return uses;
    }
    for (const Touch& touch : touches({op})) {
      if (touch.is_public() ||
          (touch.memory() == Memory::Fragment && !in_registers_.contains(touch.buffer())))
        uses.push_back({touch, op});
    }
    return uses;
  }

  bool is_statement(const Value& op) const {
    // One thread makes a store that is the same in all, and the others may have to wait for it.
    const auto is_made_once = [&](const Value& inner) {
      return inner->is(kStore) && inner->operand(0)->variant != Memory::Local && !divergence_.varies(inner);
    };
    return op->regions.empty() || op->is(kSpread) || op->is(kAsync) || divergence_.varies(op) ||
           (op->is(kFor, Loop::Vectorized) && !any_op(op->regions[0], is_made_once));
  }

  /// Whether two uses with equal subscripts meet only in one thread.
  bool stays_in_thread(const Use& a, const Use& b) const {
    const Op& statement = *a.statement;
    if (a.touch.subscripts() != b.touch.subscripts() || statement.is(kGemm)) return false;
    Exprs place = a.touch.subscripts();
    place.push_back(a.touch.offset());
    const Variables known = recoverable(place, changing_);
    const auto is_known = [&](const Variable& variable) { return std::ranges::contains(known, variable); };
    if (!statement.is(kSpread) && !b.statement->is(kSpread)) return is_known(thread_);
    return a.statement == b.statement && std::ranges::all_of(statement.axes, is_known);
  }

  /// As the even and the odd elements are.
  static bool are_interleaved(const Expr& a, const Expr& b) {
    const int64_t period = std::min(alignment(a - a.constant_term()), alignment(b - b.constant_term()));
    return (a.constant_term() - b.constant_term()) % period != 0;
  }

  bool conflict(const Use& a, const Use& b) const {
    if (!a.touch.writes() && !b.touch.writes()) return false;
    if (a.touch.buffer() != b.touch.buffer()) return overlap(*a.touch.buffer(), *b.touch.buffer());
    if (a.touch.op->is(kAtomic) && b.touch.op->is(kAtomic, a.touch.op->variant)) return false;
    return !stays_in_thread(a, b) && !are_interleaved(a.touch.offset(), b.touch.offset());
  }

  /// `pending` holds the uses since the last barrier.
  void visit(const Block& block, Uses& pending) {
    for (const Value& op : block) {
      const Uses uses = uses_of(op);
      const auto conflicts = [&](const Use& earlier) {
        return std::ranges::any_of(uses, [&](const Use& use) { return conflict(earlier, use); });
      };
      if (std::ranges::any_of(pending, conflicts)) guarded_.insert(op);
      if (op->is(kBarrier) || guarded_.contains(op)) pending.clear();
      if (is_statement(op)) {
        pending.append_range(uses);
        continue;
      }
      for (const Block& region : op->regions) {
        Uses inside;
        visit(region, inside);
        // Once more, for what one iteration leaves to the next.
        if (!op->is(kIf) && !op->is(kFor, Loop::Parallel)) visit(region, inside);
        pending.append_range(inside);
      }
    }
  }

  Divergence divergence_;
  Variable thread_;
  Variables changing_;
  ir::ValueMap<Partition> in_registers_;
  std::unordered_set<Value> guarded_;
};

}  // namespace

Function insert_barriers(const Function& kernel) {
  if (thread_of(kernel).extent() == 1) return kernel;
  const HazardFinder hazards(kernel);
  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& op) {
    if (hazards.needs_barrier(op)) builder.add({.def = &kBarrier});
    return rewriter.copy(op);
  });
}

}  // namespace intarsia::kernel
