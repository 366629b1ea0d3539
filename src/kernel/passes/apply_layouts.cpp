#include "kernel/passes/apply_layouts.h"

#include "ir/rewriter.h"

namespace intarsia::kernel {

Function apply_layouts(const Function& kernel) {
  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    if (!old->is(kBuffer) && !is_access(*old)) return rewriter.copy(old);
    Op op = rewriter.translate(*old);
    if (op.is(kBuffer)) {
      op.type.shape = {old->get<Layout>().stored_size(old->shape())};
      op.payload = Layout::row_major(1);
    } else {
      const Value& buffer = old->operand(0);
      op.operands[0].map->results = {buffer->get<Layout>().offset(buffer->shape(), old->map(0).results)};
    }
    return builder.add(std::move(op));
  });
}

}  // namespace intarsia::kernel
