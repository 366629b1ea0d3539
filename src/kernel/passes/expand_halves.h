#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Leaves only the casts of 16-bit floats that are native, all of which are to or from float32. The others
/// become arithmetic on bits, which rounds to the nearest and halves to even.
Function expand_halves(const Function& kernel, bool (*is_native)(ElementType from, ElementType to));

}  // namespace intarsia::kernel
