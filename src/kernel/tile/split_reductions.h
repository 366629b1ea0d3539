#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Leaves only accumulates that sum a spread loop over some of its axes, into a fragment that has the others.
///
/// Any other target is updated from such a fragment afterwards. Where no two iterations meet, an accumulate
/// becomes a load and a store, and where that cannot be shown, an atomic.
///
///     spread (i, j) { accumulate.add %y[b * 4 + i], %v }
///     =>      spread (i) { store %p[i], 0 }
///             spread (i, j) { accumulate.add %p[i], %v }
///             spread (i) { atomic.add %y[b * 4 + i], %p[i] }
Function split_reductions(const Function& kernel);

}  // namespace intarsia::kernel
