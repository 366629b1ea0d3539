#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Makes a vectorized loop serial if its lanes would not give the same results as its iterations: it holds a
/// loop or an atomic that cannot run as a vector, or one lane reads what another writes. Needs flat buffers.
Function check_lanes(const Function& kernel);

}  // namespace intarsia::kernel
