#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Rewrites concatenations so that none needs a copy: each tensor is a piece of at most one, and whole. A
/// concatenation of parts of tensors, or of tensors that are joined already, becomes a view of a larger one.
///
///     concat(a, b), concat(a, b, c)      =>      p = concat(a, b), concat(p, c)
///     concat(shuffle(p)[:58], d)         =>      concat(p, d)[table]
///
/// A view that needs a table is made only where the order of the channels will cost nothing.
Function merge_concats(const Function& graph);

}  // namespace intarsia::graph
