#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Moves a constant factor from after a contraction onto its weights and bias, where `fold_constants` can
/// apply it. This is what removes a batch normalisation.
///
///     (contract(x, w) + b) * s      =>      contract(x, w * s) + b * s
Function fold_scales(const Function& graph);

}  // namespace intarsia::graph
