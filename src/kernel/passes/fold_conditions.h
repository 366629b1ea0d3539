#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Removes the branches and masks that are decided, and the masks of loads that cannot leave their buffer.
/// Unrolling is what decides most of them: of a tile that straddles an edge, only one vector needs a mask.
Function fold_conditions(const Function& kernel);

}  // namespace intarsia::kernel
