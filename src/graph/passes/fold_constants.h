#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Replaces each value that is known before the model runs: by a constant, or by an index op if it depends
/// on free sizes. The ops behind it are left dead.
///
///     %0: i64 = index {n}
///     %1: i64 = elementwise.add %0[], %0[]      =>      %1: i64 = index {n * 2}
Function fold_constants(const Function& graph);

}  // namespace intarsia::graph
