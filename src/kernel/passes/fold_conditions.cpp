#include "kernel/passes/fold_conditions.h"

#include "ir/rewriter.h"

namespace intarsia::kernel {
namespace {

/// The value of a condition that is the same in every lane and every call.
std::optional<bool> decide(const Value& condition) {
  const bool is_rearranged = condition->is(kShuffle) && condition->operand(0) == condition->operand(1);
  if (condition->is(kBroadcast) || is_rearranged) return decide(condition->operand(0));
  if (!condition->is(kTest)) return std::nullopt;
  const auto& predicate = condition->get<Predicate>();
  return predicate.always() || predicate.never() ? std::optional(predicate.always()) : std::nullopt;
}

}  // namespace

Function fold_conditions(const Function& kernel) {
  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    if (old->is(kIf) || old->is(kApply, Scalar::Select)) {
      const std::optional<bool> holds = decide(old->operand(0));
      if (!holds) return rewriter.copy(old);
      if (old->is(kApply)) return rewriter[old->operand(*holds ? 1 : 2)];
      rewriter.rewrite(old->regions[*holds ? 0 : 1]);
      return nullptr;
    }
    if (!is_access(*old) || !mask_of(*old)) return rewriter.copy(old);

    Op op = rewriter.translate(*old);
    const std::optional<bool> active = decide(mask_of(op));
    if (op.is(kStore) && active == false) return nullptr;
    // Another thread may be writing what the mask leaves out.
    const bool is_contended =
        op.operand(0)->variant == Memory::Shared || op.operand(0)->variant == Memory::Output;
    if (active == true ||
        (op.is(kLoad) && !is_contended && in_bounds(op.operand(0), op.map(0).results).always())) {
      op.operands.pop_back();
    }
    return builder.add(std::move(op));
  });
}

}  // namespace intarsia::kernel
