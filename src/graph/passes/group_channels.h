#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Where a concatenation is read through tables, makes the product behind each piece compute its channels in
/// the order of their first readers, by permuting its weights. Each reader's channels then lie in a few runs.
/// A product that anything else needs in its old order stays as it is.
///
/// The piece becomes a view that restores the old order, which `merge_concats` folds into the tables.
Function group_channels(const Function& graph);

}  // namespace intarsia::graph
