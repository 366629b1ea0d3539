#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Moves the division of a quantize onto the constants before it, and drops a clamp that its saturation
/// implies. A value that lies within rounding of a tie may then get the neighbouring code.
///
///     quantize(max(x * m + b, 0), s, 0)      =>      quantize(multiply_add(x, m / s, b / s), 1, 0)
Function fold_requantization(const Function& graph);

}  // namespace intarsia::graph
