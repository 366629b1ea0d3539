#include "kernel/passes/distribute.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "kernel/builder.h"
#include "kernel/tile/ops.h"

namespace intarsia::kernel {
namespace {

/// The blocks in one run through `block`.
Expr count_blocks(const Block& block) {
  const auto is_parallel = [](const Value& op) { return op->is(kFor, Loop::Parallel); };
  const auto loop = std::ranges::find_if(block, is_parallel);
  if (loop == block.end()) {
    ir::for_each_op(block,
                    [&](const Value& op) { check(!is_parallel(op), "a parallel loop is not outermost"); });
    return 1;
  }
  for (const Value& op : block) {
    check(op == *loop || (op->regions.empty() && (!op->def->has_effect || is_declaration(*op))),
          "a parallel loop has a neighbour with an effect");
  }
  const Variable& counter = (*loop)->axes[0];
  const Expr inner = count_blocks((*loop)->regions[0]);
  check(!depends_on(inner, counter), "the extent of a parallel loop depends on another");
  return counter.extent() * inner;
}

}  // namespace

Expr block_count(const Function& kernel) { return count_blocks(kernel.body); }

Function distribute(const Function& kernel) {
  Builder builder(kernel);
  const Variable start = builder.fresh_variable("start", Variable::kLargestSize + 1);
  const Variable first = builder.fresh_variable("first", Variable::kLargestSize + 1);
  const Variable last = builder.fresh_variable("last", Variable::kLargestSize + 1);
  builder.function().sizes.insert(builder.function().sizes.end(), {{start}, {first}, {last}});

  Expr base;  // The first block of the enclosing iteration.
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    if (old->is(kResumed))
      return builder.add({.def = &kLet, .axes = old->axes, .payload = min(base - start, 1)});
    if (!old->is(kFor, Loop::Parallel)) return rewriter.copy(old);
    const Variable& counter = old->axes[0];
    const Expr weight = count_blocks(old->regions[0]);
    const Expr begin = max(first - base, 0) / weight;
    const Expr end = min(ceil_div(max(last - base, 0), weight), counter.extent());
    builder.loop(Loop::Serial, counter.name() + "_step", end - begin, [&](const Expr& step) {
      builder.add({.def = &kLet, .axes = {counter}, .payload = begin + step});
      base += counter * weight;
      rewriter.rewrite(old->regions[0]);
    });
    return nullptr;
  });
}

}  // namespace intarsia::kernel
