#pragma once

#include "plan/plan.h"

namespace intarsia::plan {

/// Makes each output, and each piece of a concatenation, a computed tensor that belongs nowhere else, so that
/// its producer can write straight to that place. An input, a constant or a tensor that is needed in a second
/// such place gets a new copy, which `eliminate_common_ops` would undo.
Function isolate_destinations(const Function& graph);

}  // namespace intarsia::plan
