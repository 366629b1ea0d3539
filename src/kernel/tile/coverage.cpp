#include "kernel/tile/coverage.h"

#include <algorithm>
#include "ir/clean.h"

#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

/// Whether `subscript` counts from 0 to at least `extent - 1` as some of `loops` run. It takes those out.
bool sweeps(Expr subscript, const Expr& extent, Variables& loops) {
  Expr reach = 1;
  for (auto loop = loops.begin(); loop != loops.end();) {
    if (stride(subscript, *loop) != reach) {
      ++loop;
      continue;
    }
    subscript = subscript - *loop * reach;
    reach *= loop->extent();
    loops.erase(loop);
    loop = loops.begin();
  }
  return subscript == 0 && provably_nonnegative(reach - extent);
}

bool fills(const Op& store, Variables loops) {
  const Value& buffer = store.operand(0);
  const Exprs& subscripts = store.map(0).results;
  const Value mask = mask_of(store);
  const Exprs bounds = in_bounds(buffer, subscripts).conditions();
  const auto is_bound = [&](const Expr& condition) { return std::ranges::contains(bounds, condition); };
  if (mask && !(mask->is(kTest) && std::ranges::all_of(mask->get<Predicate>().conditions(), is_bound)))
    return false;
  if (std::ranges::any_of(loops, [&](const Variable& loop) { return depends_on(extents(loops), loop); }))
    return false;
  for (int axis = 0; axis < buffer->rank(); ++axis) {
    if (!sweeps(subscripts[axis], buffer->shape()[axis], loops)) return false;
  }
  return std::ranges::all_of(loops, [](const Variable& loop) { return loop.extent().range().low > 0; });
}

/// Looks only where every iteration of `loops` is sure to go.
bool has_filling_store(const Block& block, const Value& buffer, const Variables& loops) {
  return std::ranges::any_of(block, [&](const Value& op) {
    if (op->is(kStore)) return op->operand(0) == buffer && fills(*op, loops);
    Variables inner = loops;
    inner.append_range(op->axes);
    return (op->is(kFor) || op->is(kSpread)) && has_filling_store(op->regions[0], buffer, inner);
  });
}

}  // namespace

bool is_filled(std::span<const Function> kernels, size_t argument) {
  for (const Function& traced : kernels) {
    const Function kernel = ir::eliminate_dead_code(traced);
    const Value& buffer = kernel.body.at(argument);
    if (std::ranges::any_of(touches(kernel.body),
                            [&](const Touch& touch) { return touch.reads() && touch.buffer() == buffer; }))
      return false;
    if (has_filling_store(kernel.body, buffer, {})) return true;
  }
  return false;
}

}  // namespace intarsia::kernel
