#include "kernel/tile/widen_sums.h"

#include "ir/rewriter.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
void add_staged(Builder& builder, Op gemm) {
  const Value sums = gemm.operand(0);
  const Value staged =
      builder.top_buffer(Memory::Fragment, {arithmetic_type(sums->element()), sums->shape()});
  const Variables axes{gemm.axes[0], gemm.axes[1]};
  const Exprs point = index::to_exprs(axes);
  const auto copy = [&](const Value& from, const Value& to) {
    builder.spread(
        axes, [&] { builder.store({to, point}, builder.cast(builder.load({from, point}), to->element())); });
  };
  copy(sums, staged);
  gemm.operands[0].value = staged;
  builder.add(std::move(gemm));
  copy(staged, sums);
}

Function widen_sums(const Function& kernel) {
  std::unordered_set<Value> widened;
  const std::vector<Touch> all = touches(kernel.body);
  const auto is_narrow = [](const Value& buffer) {
    return buffer->element() != arithmetic_type(buffer->element());
  };
  for (const Touch& touch : all) {
    if (touch.op->is(kGemm) && touch.writes() && is_narrow(touch.buffer())) widened.insert(touch.buffer());
  }
  if (widened.empty()) return kernel;
  for (const Touch& touch : all) {
    if (touch.op->is(kAtomic) || (touch.op->is(kGemm) && !touch.writes())) widened.erase(touch.buffer());
  }

  Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    Op op = rewriter.translate(*old);
    if (op.is(kGemm) && is_narrow(op.operand(0))) {
      add_staged(builder, std::move(op));
      return nullptr;
    }
    const bool is_moved = is_access(op) && widened.contains(old->operand(0));
    if (is_moved && op.is(kStore))
      op.operands[1].value = builder.cast(op.operand(1), op.operand(0)->element());
    if (!widened.contains(old) && !(is_moved && op.is(kLoad)))
      return rewriter.add(std::move(op), old->regions);
    op.type.element = arithmetic_type(op.element());
    const Value wide = builder.add(std::move(op));
    return is_moved ? builder.cast(wide, old->element()) : wide;
  });
}

}  // namespace intarsia::kernel
