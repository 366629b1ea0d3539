#pragma once

#include "ir/function.h"
#include "target/llvm/module.h"

namespace intarsia::target {

/// Adds a lowered kernel to `module`, op for op, and returns its function.
LLVMValueRef emit_kernel(const Module& module, const ir::Function& kernel);

}  // namespace intarsia::target
