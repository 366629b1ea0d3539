#pragma once

#include "schedule/cpu/problem.h"

namespace intarsia::schedule::cpu {

/// The schedule with vectors along a reduced loop: softmax, normalisation, dot products.
///
/// A block is one row, or in a product a few of each operand. Each reduction is a pass over it that keeps a
/// few vectors of partial totals and folds them at the end. The row is in cache by then, so the next pass
/// computes what it needs again. Only exponentials are kept.
void emit_rows(const Region& region, const Problem& problem, const Variable& along);

}  // namespace intarsia::schedule::cpu
