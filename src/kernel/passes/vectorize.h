#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Replaces each vectorized loop by its body on vectors. Needs flat buffers.
///
/// Values that are the same in all lanes stay scalar, and a branch that differs between lanes becomes a mask.
/// Each access is lowered by the offsets of its own lanes, so an awkward one does not slow the others.
///
///     for.vectorized (l < 4) {
///       %2: f32 = load.scalar %0[l * 2]      =>      two windows of 4, and a shuffle
///       store.scalar %1[l], %2               =>      store.contiguous (l < 4) %1[l], %4
///     }
///
/// A short vector inside the loop is a word for `dot`. The words of all lanes become one long vector.
Function vectorize(const Function& kernel);
/// The same for a GPU, whose wide accesses must be aligned, and have one mask for all lanes.
Function vectorize_aligned(const Function& kernel);

}  // namespace intarsia::kernel
