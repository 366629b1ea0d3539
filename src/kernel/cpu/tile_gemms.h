#pragma once

#include "kernel/tile/ops.h"
#include "machine/cpu.h"

namespace intarsia::kernel {

/// Replaces each gemm by loops over register tiles. The second factor is laid out in panels as wide as a
/// tile, so that whatever fills it also packs it. A factor is copied first only if its type or its layout is
/// not the product's to choose.
Function tile_gemms(const Function& kernel, const machine::Cpu& cpu);

}  // namespace intarsia::kernel
