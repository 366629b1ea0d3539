#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Gives each elementwise op or reduction that reads a shared dequantize its own, which fusion can then take
/// in. Only the codes reach memory. Eliminating common ops would undo it.
Function repeat_dequantization(const Function& graph);

}  // namespace intarsia::graph
