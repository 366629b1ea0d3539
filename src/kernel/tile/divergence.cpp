#include "kernel/tile/divergence.h"

#include <algorithm>

namespace intarsia::kernel {

Divergence::Divergence(const Function& kernel) : variables_{thread_of(kernel)} {
  size_t known = 0;
  do {
    known = ops_.size();
    visit(kernel.body, false);
  } while (ops_.size() > known);
}

void Divergence::visit(const Block& block, bool is_divergent) {
  for (const Value& op : block) {
    if (is_divergent || op->is(kAtomic) ||
        std::ranges::any_of(op->operands,
                            [&](const ir::Operand& operand) { return varies(operand.value); }) ||
        std::ranges::any_of(free_variables(*op),
                            [&](const Variable& used) { return variables_.contains(used); })) {
      at_line_of(*op, [&] {
        check<InvalidInput>(!is_collective(*op),
                            "this statement needs all the threads of the block, but whether or how it runs "
                            "depends on the thread");
      });
      ops_.insert(op);
      variables_.insert(op->axes.begin(), op->axes.end());
      if (is_update(*op) && op->operand(0)->variant == Memory::Local) ops_.insert(op->operand(0));
    }
    for (const Block& region : op->regions) visit(region, varies(op) || op->is(kSpread));
  }
}

}  // namespace intarsia::kernel
