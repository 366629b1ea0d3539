#include "kernel/passes/peel.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "kernel/builder.h"

namespace intarsia::kernel {
namespace {

/// The ops that may be copied for each test that the loop then no longer runs.
constexpr int64_t kOpsPerTest = 16;

/// Whether some tests inside the loop hold in all iterations but the last, and are worth the copy.
bool pays_to_peel(const Op& loop) {
  const Variable& counter = loop.axes[0];
  if (counter.extent().range().high < 2) return false;
  const index::Substitution earlier(counter, Variable(counter.name(), counter.extent() - 1));
  int64_t ops = 0;
  int64_t tests = 0;
  ir::for_each_op(loop.regions[0], [&](const Value& op) {
    ++ops;
    if (!op->is(kTest)) return;
    const auto& predicate = op->get<Predicate>();
    tests += depends_on(predicate.conditions(), counter) && predicate.substitute(earlier).always();
  });
  return tests > 0 && ops / tests / kOpsPerTest < counter.extent().range().high - 1;
}

/// If a loop's whole body runs only while its counter is below a limit that moves with `step`, the branch
/// that says so.
const Op* guard_of(const Op& loop, const Variable& step) {
  const Block& body = loop.regions[0];
  if (body.size() != 2 || !body[1]->is(kIf) || body[1]->operand(0) != body[0] || !body[0]->is(kTest))
    return nullptr;
  const Exprs& conditions = body[0]->get<Predicate>().conditions();
  const bool is_limit = conditions.size() == 1 && stride(conditions[0], loop.axes[0]) == Expr(-1) &&
                        depends_on(conditions[0], step);
  return is_limit && body[1]->regions[1].empty() ? body[1].get() : nullptr;
}

class Peeler {
 public:
  explicit Peeler(const Function& kernel) : builder_(kernel) {}

  Function run(const Function& kernel) {
    return rewrite(kernel, builder_, [&](ir::Rewriter& rewriter, const Value& op) -> Value {
      if (is_inside_ && op->def->declares_axes) return rewriter.declare_anew(*op);
      const bool is_sequential = op->is(kFor, Loop::Serial) || op->is(kFor, Loop::Unrolled);
      if (const Op* guard = last_of_ && is_sequential ? guard_of(*op, *last_of_) : nullptr) {
        shorten(rewriter, *op, *guard);
      } else if (!is_inside_ && op->is(kFor, Loop::Serial) && is_innermost_to_pay(*op)) {
        split(rewriter, *op);
      } else {
        return rewriter.copy(op);
      }
      return nullptr;
    });
  }

 private:
  /// Peeling nested loops would double the code at each level.
  static bool is_innermost_to_pay(const Op& loop) {
    bool inner_pays = false;
    ir::for_each_op(loop.regions[0], [&](const Value& op) {
      inner_pays = inner_pays || (op->is(kFor, Loop::Serial) && pays_to_peel(*op));
    });
    return !inner_pays && pays_to_peel(loop);
  }

  void split(ir::Rewriter& rewriter, const Op& loop) {
    const Variable& counter = loop.axes[0];
    const Expr last = counter.extent() - 1;
    is_inside_ = true;
    builder_.loop(Loop::Serial, counter.name(), last,
                  [&](const Expr& i) { rewriter.rewrite_at(loop.axes, Exprs{i}, loop.regions[0]); });
    last_of_ = &counter;
    builder_.when({last}, [&] { rewriter.rewrite_at(loop.axes, Exprs{last}, loop.regions[0]); });
    is_inside_ = false;
    last_of_ = nullptr;
  }

  void shorten(ir::Rewriter& rewriter, const Op& loop, const Op& guard) {
    const Variable& counter = loop.axes[0];
    const Expr limit = guard.operand(0)->get<Predicate>().conditions()[0] + counter + 1;
    const Expr extent = rewriter.substitution()(min(limit, counter.extent()));
    builder_.loop(extent.is_constant() ? loop.variant.as<Loop>() : Loop::Serial, counter.name(), extent,
                  [&](const Expr& i) { rewriter.rewrite_at(loop.axes, Exprs{i}, guard.regions[0]); });
  }

  Builder builder_;
  bool is_inside_ = false;
  /// The counter of the loop whose last iteration is being written.
  const Variable* last_of_ = nullptr;
};

}  // namespace

Function peel(const Function& kernel) { return Peeler(kernel).run(kernel); }

}  // namespace intarsia::kernel
