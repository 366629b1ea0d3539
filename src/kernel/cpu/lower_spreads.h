#pragma once

#include "kernel/tile/ops.h"
#include "machine/cpu.h"

namespace intarsia::kernel {

/// Replaces each spread loop by serial loops around a vectorized one, along the axis on which the most
/// accesses are consecutive. Needs flat buffers.
///
/// A loop whose accesses may leave their buffers gets a second version with no tests, for the tiles in the
/// interior. A sum along the vectors keeps a total in each lane, and joins them at the end of the row.
Function lower_spreads(const Function& kernel, const machine::Cpu& cpu);

}  // namespace intarsia::kernel
