#pragma once

#include "schedule/cpu/tiling.h"

namespace intarsia::schedule::cpu {

/// The schedule with vectors along the result: products, convolutions of every kind, pooling, and with no
/// reduction at all, copies and elementwise work. A block is one tile. A group with several reductions makes
/// a pass over its terms for each.
///
/// Tiles in the interior run code with no tests. Those at an edge, where the axis ends or a window meets
/// padding, get code of their own if sizes are constant, and else share one version that tests each row.
void emit_tiles(const Region& region, const Problem& problem, const Tiling& tiling);

}  // namespace intarsia::schedule::cpu
