#pragma once

#include "kernel/gpu/registers.h"
#include "machine/gpu.h"

namespace intarsia::kernel {

/// Writes a thread's part of a gemm, whose fragments have become local buffers of `registers`. `is_async`
/// says that the gemm stands in an asynchronous region, for which something else waits.
void multiply(Builder& builder, Registers& registers, const Op& gemm, const machine::Gpu& gpu, bool is_async);

}  // namespace intarsia::kernel
