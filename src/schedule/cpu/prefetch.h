#pragma once

#include "schedule/cpu/tiling.h"

namespace intarsia::schedule::cpu {

struct Prefetch {
  Value tensor;
  /// In terms of the nest's loops, with the row and column loops at the tile's corner.
  Expr offset;
};

/// What a product's tile fetches ahead with each term, while its multipliers are busy: weights that are used
/// too few times to hide the wait for them, and activations that do not fit the cache. Needs the weights
/// packed.
std::vector<Prefetch> plan_prefetches(const Problem& problem, const Tiling& tiling);

}  // namespace intarsia::schedule::cpu
