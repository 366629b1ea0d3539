#include "kernel/passes/check_lanes.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

/// The indices that a loop loads for each lane, or null if one of its ops cannot run as a vector.
std::optional<Variables> find_gathered(const Block& body, const Variable& lane) {
  Variables gathered;
  std::unordered_set<Value> vectors;
  const bool has_obstacle = any_op(body, [&](const Value& op) {
    const bool differs =
        std::ranges::any_of(op->operands,
                            [&](const ir::Operand& operand) { return vectors.contains(operand.value); }) ||
        std::ranges::any_of(free_variables(*op), [&](const Variable& used) {
          return used == lane || std::ranges::contains(gathered, used);
        });
    if (differs) vectors.insert(op);
    // Under a branch that differs between lanes, everything does.
    if (differs && op->is(kIf)) {
      for (const Block& region : op->regions)
        ir::for_each_op(region, [&](const Value& inner) { vectors.insert(inner); });
    }
    if (op->is(kBind) && vectors.contains(op)) gathered.push_back(op->axes[0]);
    if (op->is(kFor)) return differs || op->variant == Loop::Vectorized;
    return is_collective(*op) || op->is(kWhile) || op->is(kAtomic) || op->is(kLet);
  });
  return has_obstacle ? std::nullopt : std::optional(gathered);
}

bool is_vectorizable(const Block& body, const Variable& lane, Reach reach) {
  const std::optional<Variables> gathered = find_gathered(body, lane);
  if (!gathered || (reach == Reach::Aligned && !gathered->empty())) return false;
  // What a lane reads back must be its own.
  const std::vector<Touch> all = touches(body);
  return std::ranges::all_of(all, [&](const Touch& write) {
    const auto is_read_back = [&](const Touch& other) {
      return other.buffer() == write.buffer() && other.op->is(kLoad);
    };
    const auto is_same = [&](const Touch& other) {
      return other.buffer() != write.buffer() || other.subscripts() == write.subscripts();
    };
    const auto is_used = [&](const Variable& index) { return depends_on(write.subscripts(), index); };
    return !write.writes() || std::ranges::none_of(all, is_read_back) ||
           (stride(write.offset(), lane).value_or(0) != 0 && std::ranges::all_of(all, is_same) &&
            std::ranges::none_of(*gathered, is_used));
  });
}

}  // namespace

Function check_lanes(const Function& kernel, Reach reach) {
  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    if (op.is(kFor, Loop::Vectorized) &&
        (op.axes[0].extent() == 1 || !is_vectorizable(old->regions[0], old->axes[0], reach))) {
      // A GPU keeps a local buffer in registers only if the loops over it are unrolled.
      op.variant = reach == Reach::Aligned ? Loop::Unrolled : Loop::Serial;
    }
    return rewriter.add(std::move(op), old->regions);
  });
}

}  // namespace intarsia::kernel
