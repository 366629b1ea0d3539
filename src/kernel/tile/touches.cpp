#include "kernel/tile/touches.h"

#include <algorithm>

#include "kernel/rearrange.h"

namespace intarsia::kernel {

Expr Touch::offset() const { return offset_of(op->operands[operand]); }

std::vector<Touch> touches(const Block& block) {
  std::vector<Touch> found;
  ir::for_each_op(block, [&](const Value& op) {
    for (size_t i = 0; i < op->operands.size(); ++i) {
      if (op->operands[i].map) found.push_back({op, i});
    }
  });
  return found;
}

bool any_op(const Block& block, const std::function<bool(const Value&)>& test) {
  bool found = false;
  ir::for_each_op(block, [&](const Value& op) { found = found || test(op); });
  return found;
}

Variables bound_variables(const Block& block) {
  Variables bound;
  ir::for_each_op(block, [&](const Value& op) { bound.append_range(op->axes); });
  return bound;
}

bool is_vectorizable(const Block& body, const Variable& lane) {
  Variables moving{lane};
  std::unordered_set<Value> vectors;
  const bool has_obstacle = any_op(body, [&](const Value& op) {
    const bool differs =
        std::ranges::any_of(op->operands,
                            [&](const ir::Operand& operand) { return vectors.contains(operand.value); }) ||
        std::ranges::any_of(free_variables(*op),
                            [&](const Variable& used) { return std::ranges::contains(moving, used); });
    if (differs) vectors.insert(op);
    if (differs && op->is(kBind)) moving.push_back(op->axes[0]);
    if (op->is(kFor)) return differs || op->variant == Loop::Vectorized;
    return is_collective(*op) || op->is(kWhile) || op->is(kPipeline) || op->is(kAtomic) || op->is(kLet);
  });
  // What a lane reads back must be its own.
  const std::vector<Touch> all = touches(body);
  return !has_obstacle && std::ranges::all_of(all, [&](const Touch& write) {
    const auto is_read_back = [&](const Touch& other) {
      return other.buffer() == write.buffer() && other.op->is(kLoad);
    };
    if (!write.writes() || std::ranges::none_of(all, is_read_back)) return true;
    const auto is_same = [&](const Touch& other) {
      return other.buffer() != write.buffer() || other.subscripts() == write.subscripts();
    };
    return stride(write.offset(), lane).value_or(0) != 0 && std::ranges::all_of(all, is_same) &&
           std::none_of(moving.begin() + 1, moving.end(),
                        [&](const Variable& bound) { return depends_on(write.subscripts(), bound); });
  });
}

}  // namespace intarsia::kernel
