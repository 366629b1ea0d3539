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
    return old->def->declares_axes ? rewriter.declare_anew(*old) : rewriter.copy(old);
  });
}

}  // namespace intarsia::kernel
