#pragma once

#include "plan/plan.h"

namespace intarsia::plan {

/// Gives every output and every piece of a concatenation a producer that writes nothing else, so that it can
/// write straight to that place. Where the value is an input, a constant or needed in two places, the
/// producer is a new copy, which `eliminate_common_ops` would undo.
Function isolate_destinations(const Function& graph);

}  // namespace intarsia::plan
