#pragma once

#include "kernel/gpu/registers.h"
#include "machine/gpu.h"

namespace intarsia::kernel {

/// Writes a thread's part of a gemm, whose fragments have become local buffers of `registers`.
void multiply(Builder& builder, Registers& registers, const Op& gemm, const machine::Gpu& gpu);

}  // namespace intarsia::kernel
