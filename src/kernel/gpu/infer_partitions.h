#pragma once

#include "kernel/tile/ops.h"
#include "machine/gpu.h"

namespace intarsia::kernel {

/// Gives each fragment and each spread loop a partition, so that every thread finds what it needs in its own
/// registers.
///
/// Annotations and products fix some. A loop then takes that of a fragment which it runs over, and hands it
/// on to the others that it touches: a vector that is read across a row gets a replica in each thread of that
/// row. Where nothing is known, the largest loop gets one that coalesces its accesses. A fragment that cannot
/// suit all its uses moves to shared memory, so inference never fails.
Function infer_partitions(const Function& kernel, const machine::Gpu& gpu);

}  // namespace intarsia::kernel
