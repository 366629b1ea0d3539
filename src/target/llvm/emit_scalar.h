#pragma once

#include "target/llvm/module.h"

namespace intarsia::target {

/// The instructions for an `apply`, on scalars or vectors, with exactly the meaning in `ir/scalar.h`.
LLVMValueRef emit_apply(const Module& module, const ir::Op& op, const std::vector<LLVMValueRef>& operands);

}  // namespace intarsia::target
