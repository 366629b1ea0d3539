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

}  // namespace intarsia::kernel
