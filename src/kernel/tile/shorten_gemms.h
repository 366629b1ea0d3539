#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Tells each gemm where its terms end, if a factor was copied from past the end of K and so ends in zeros.
/// Its lowering then tests for that, and `peel` leaves the test to the last step.
///
///     spread (i, k) { store %a[i, k], step * 64 + k < 961 ? ... : 0 }
///     gemm (i, j, k) %c, %a, %b {}      =>      gemm (i, j, k) %c, %a, %b {960 >= step * 64 + k}
Function shorten_gemms(const Function& kernel);

}  // namespace intarsia::kernel
