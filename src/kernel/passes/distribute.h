#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// The sizes that `distribute` adds: `start`, `first` and `last`.
inline constexpr size_t kRangeSizes = 3;

/// Makes a kernel run only its blocks [first, last), on a thread that has just run [start, first). A block is
/// an iteration of the whole nest of parallel loops, in row-major order. Those loops become serial ones with
/// clipped bounds, so a run of blocks costs no division for each.
///
/// Needs the parallel loops to be nested in one another, with no effect outside the innermost, and with
/// extents that depend only on sizes.
Function distribute(const Function& kernel);

/// The number of blocks of a kernel that is yet to be distributed.
Expr block_count(const Function& kernel);

}  // namespace intarsia::kernel
