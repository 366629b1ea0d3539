#pragma once

#include "kernel/tile/ops.h"
#include "machine/gpu.h"

namespace intarsia::kernel {

/// Writes the program of one thread. Needs partitions for all fragments and spread loops, and shared buffers
/// that are placed.
///
/// A fragment becomes a local buffer, and a spread loop or a gemm becomes loops over the thread's registers.
/// After a loop that accumulates, the threads that have parts of one sum exchange them. Of threads that would
/// store the same, the first does.
Function map_threads(const Function& kernel, const machine::Gpu& gpu);

}  // namespace intarsia::kernel
