#pragma once

#include "target/llvm/module.h"

namespace intarsia::target {

/// A `dot` op, whose factors have the types of the processor's instruction.
LLVMValueRef emit_dot(const Module& module, const ir::Op& op, const std::vector<LLVMValueRef>& operands);

}  // namespace intarsia::target
