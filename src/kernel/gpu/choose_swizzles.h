#pragma once

#include "kernel/rearrange.h"
#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Lays out each shared buffer that may be swizzled so that its accesses meet the fewest bank conflicts.
/// Needs the program of one thread, and buffers that are not flat yet.
///
/// Rows are cut into panels of up to 128 bytes, and those into groups, whose number is xor-ed with the row's.
/// The size of a group follows from playing the accesses of the first warp: wide ones want 16 bytes, and a
/// column of words wants 4.
Function choose_swizzles(const Function& kernel);

/// The bytes in a row of one of those panels.
int64_t panel_row_bytes(const Type& tile);
/// That layout, for groups of so many bytes.
Arrangement swizzled(const Type& tile, int64_t group_bytes);

}  // namespace intarsia::kernel
