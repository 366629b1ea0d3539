#include "kernel/passes/unroll.h"

#include "ir/rewriter.h"

namespace intarsia::kernel {

Function unroll(const Function& kernel) {
  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    if (old->is(kFor, Loop::Unrolled)) {
      const Variable& counter = old->axes[0];
      for (int64_t i = 0; i < constant_value(counter.extent()); ++i) {
        rewriter.substitution().set(counter, i);
        rewriter.rewrite(old->regions[0]);
      }
      rewriter.substitution().erase(counter);
      return nullptr;
    }
    if (!old->def->declares_axes) return rewriter.copy(old);
    // The copies of a declaration land in one block, so each needs a name of its own.
    Op op = rewriter.translate(*old);
    op.axes[0] = builder.fresh_variable(op.axes[0].name() + "_copy", op.axes[0].extent());
    rewriter.substitution().set(old->axes[0], op.axes[0]);
    return builder.add(std::move(op));
  });
}

}  // namespace intarsia::kernel
