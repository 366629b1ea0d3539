#pragma once

#include "kernel/vector_access.h"

namespace intarsia::kernel {

/// Makes a vectorized loop scalar if its lanes would not give the same results as its iterations: it holds a
/// loop or an atomic that cannot run as a vector, or one lane reads what another writes. A GPU, whose reach
/// is aligned, also has no vectors of loaded indices. Needs flat buffers.
Function check_lanes(const Function& kernel, Reach reach);

}  // namespace intarsia::kernel
