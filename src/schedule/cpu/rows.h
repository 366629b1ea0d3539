#pragma once

#include "schedule/cpu/problem.h"

namespace intarsia::schedule::cpu {

/// The schedule with vectors along the reduced axis: softmax, normalisation, dot products.
///
/// A block is one row. Each reduction is a pass over it that keeps a few vectors of partial totals and folds
/// them at the end. The row is in cache by then, so the next pass computes what it needs again.
void emit_rows(kernel::Builder& builder, const Problem& problem);

/// Whether only this schedule can run the group.
bool needs_rows(const Problem& problem);

/// For each element of the anchor, in the units of `Problem::access_cost`. Needs a reduced loop.
double rows_cost(const Problem& problem);

}  // namespace intarsia::schedule::cpu
