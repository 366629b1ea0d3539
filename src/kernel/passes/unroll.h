#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Replaces each unrolled loop by a copy of its body for each iteration.
Function unroll(const Function& kernel);

}  // namespace intarsia::kernel
