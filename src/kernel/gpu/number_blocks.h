#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Replaces the nest of parallel loops by the number of the block, from which their counters follow. With a
/// `raster`, consecutive blocks go down the columns of a band of rows.
Function number_blocks(const Function& kernel);

}  // namespace intarsia::kernel
