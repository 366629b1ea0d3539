#include "kernel/passes/check_lanes.h"

#include "ir/rewriter.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
Function check_lanes(const Function& kernel) {
  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    if (op.is(kFor, Loop::Vectorized) &&
        (op.axes[0].extent() == 1 || !is_vectorizable(old->regions[0], old->axes[0])))
      op.variant = Loop::Serial;
    return rewriter.add(std::move(op), old->regions);
  });
}

}  // namespace intarsia::kernel
