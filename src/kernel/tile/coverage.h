#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// True only if tile kernels, run in order, write every element of an argument before any of them reads it.
bool is_filled(std::span<const Function> kernels, size_t argument);

}  // namespace intarsia::kernel
