#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Runs a kernel at any stage of lowering, one op after the other, and so says what its passes must keep.
///
/// `arguments` hold the stored elements of its argument buffers, and `sizes` the values of its sizes. Throws
/// InvalidInput if a bind fails. Throws InternalError if the kernel leaves a buffer, or if an unspecified
/// value (uninitialised, or from a masked load) reaches an argument, a branch, a mask or a bind.
void simulate(const Function& kernel, std::span<const Tensor> arguments, std::span<const int64_t> sizes);

}  // namespace intarsia::kernel
