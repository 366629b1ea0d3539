#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Makes ops read straight through views, by composing their maps. Padding composes only into a reduction
/// that it would not change. Views stay where an output, a concatenation or a pin needs their elements, but a
/// pin on a slice or a padding passes to its source.
///
///     %1: f32[3, 2] = view (i0 < 3, i1 < 2) %0[i1, i0]
///     %2: f32[3] = reduce.add (i0 < 3, i1 < 2) %1[i0, i1]      =>      ... %0[i1, i0]
Function compose_views(const Function& graph);

/// The same, for one op.
void read_through_views(ir::Builder& builder, Op& op);

}  // namespace intarsia::graph
