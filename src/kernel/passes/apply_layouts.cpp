#include "kernel/passes/apply_layouts.h"

#include "kernel/rearrange.h"

namespace intarsia::kernel {

Function apply_layouts(const Function& kernel) {
  ir::ValueMap<Arrangement> flat;
  ir::for_each_op(kernel.body, [&](const Value& op) {
    if (!op->is(kBuffer)) return;
    const Variables axes = index::make_axes(op->shape());
    const auto& layout = op->get<Layout>();
    flat[op] = {{layout.stored_size(op->shape())},
                {axes, {layout.offset(op->shape(), index::to_exprs(axes))}, {}}};
  });
  return rearrange(kernel, flat);
}

}  // namespace intarsia::kernel
