#pragma once

#include "ir/function.h"

namespace intarsia::ir {

/// Removes the ops that have no effect and whose results nothing needs, and ops whose regions end up empty.
Function eliminate_dead_code(const Function& function);

/// Replaces each op that has no effect by an equal one that comes before it, in its block or an outer one.
Function eliminate_common_ops(const Function& function);

}  // namespace intarsia::ir
