#include "kernel/passes/fold_conditions.h"

#include <bit>

#include "ir/rewriter.h"
#include "kernel/builder.h"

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

/// For a load of narrow elements whose mask is known to keep just its first lanes, how many those are, if one
/// narrower load can take them. Not every processor masks such elements.
std::optional<int64_t> short_run(const Op& load) {
  const Value mask = mask_of(load);
  if (load.variant != Access::Contiguous || byte_size(load.element()) >= 4 || !mask->is(kTest) ||
      !free_variables(*mask).empty())
    return std::nullopt;
  const Exprs& conditions = mask->get<Predicate>().conditions();
  if (conditions.size() != 1 || stride(conditions[0], mask->axes.at(0)) != Expr(-1)) return std::nullopt;
  const int64_t count = conditions[0].constant_term() + 1;
  return count > 0 && std::has_single_bit<uint64_t>(count) ? std::optional(count) : std::nullopt;
}

Value load_repeated(Builder& builder, const Op& load, int64_t count) {
  const Variable lane(load.axes[0].name(), count);
  const Exprs subscripts = index::Substitution(load.axes[0], lane)(load.map(0).results);
  if (count == 1)
    return builder.broadcast(builder.load({load.operand(0), subscripts, Access::Broadcast}), load.shape());
  const Value run = builder.load({load.operand(0), subscripts, Access::Contiguous, {lane}});
  std::vector<int64_t> picks(lane_count(load.type));
  for (int64_t i = 0; i < picks.size(); ++i) picks[i] = i % count;
  return builder.shuffle(run, run, std::move(picks));
}

}  // namespace

Function fold_conditions(const Function& kernel) {
  Builder builder(kernel);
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
    } else if (const auto count = op.is(kLoad) ? short_run(op) : std::nullopt) {
      return load_repeated(builder, op, *count);
    }
    return builder.add(std::move(op));
  });
}

}  // namespace intarsia::kernel
