#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Makes ops take shuffled channels in the order in which they lie, and permutes their weights to match.
///
/// A product simply sums in that order. An op that treats each channel by itself, such as a depthwise
/// convolution, leaves its result shuffled, if a later product will sum over it. Where its channels lie among
/// others it computes whole cache lines, and what it makes of the strangers is never read.
///
///     contract %0[(k % 2) * 58 + k / 2], %1[o, k]      =>      contract %0[k], %2[o, k]
Function fold_shuffles(const Function& graph);

}  // namespace intarsia::graph
