#include "kernel/gpu/form_async_copies.h"

#include "ir/rewriter.h"
#include "kernel/builder.h"
#include "kernel/gpu/ops.h"
#include "machine/gpu.h"

namespace intarsia::kernel {
namespace {

bool is_whole(const Op& access) {
  return access.variant != Access::Gather && access.variant != Access::Broadcast;
}

/// The one bool that a mask has for all lanes, or null.
Value as_scalar(const Value& mask) {
  return mask->is(kBroadcast) ? mask->operand(0) : mask->rank() == 0 ? mask : nullptr;
}

/// Adds the copy that does the work of a translated store, if there is one.
bool add_copy(Builder& builder, const Op& store) {
  Value source = store.operand(1);
  const int64_t lanes = lane_count(source->type);
  if (store.operand(0)->variant != Memory::Shared || !is_whole(store) || mask_of(store) ||
      byte_size(source->element(), lanes) < machine::Gpu::kBankBytes)
    return false;
  Value mask;
  Value innermost;
  for (; zero_unless(*source); source = source->operand(1)) {
    innermost = as_scalar(zero_unless(*source));
    if (!innermost) return false;
    mask = builder.both(mask, innermost);
  }
  if (!source->is(kLoad) || !is_whole(*source) || source->operand(0)->variant != Memory::Input ||
      (mask_of(*source) && as_scalar(mask_of(*source)) != innermost))
    return false;
  const Variables axes{builder.fresh_variable("lane", lanes)};
  const auto operand = [&](const Op& access) {
    return indexed(access.operand(0), {access.map(0).at(Exprs(access.axes.size())).results[0] + axes[0]},
                   axes);
  };
  Op copy{.def = &kCopyAsync, .axes = axes, .operands = {operand(store), operand(*source)}};
  if (mask) copy.operands.push_back({mask});
  builder.add(std::move(copy));
  return true;
}

}  // namespace

Function form_async_copies(const Function& kernel) {
  Builder builder(kernel);
  bool is_async = false;
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    if (is_async && old->is(kStore) && add_copy(builder, rewriter.translate(*old))) return nullptr;
    const bool was_async = std::exchange(is_async, is_async || old->is(kAsync, Work::Copies));
    Value result = rewriter.copy(old);
    is_async = was_async;
    return result;
  });
}

}  // namespace intarsia::kernel
