#pragma once

#include "plan/plan.h"

namespace intarsia::plan {

/// The memory for the tensors that pass between kernels. All figures are in bytes.
struct Arena {
  std::map<Buffer, Expr> offsets;  ///< Multiples of a cache line.
  Expr size;
};

/// Places each buffer that owns its memory, and is not an input, a constant or an output. Tensors that are
/// never alive together share a slot, which is as large as the largest of them, so one plan holds for all
/// free sizes and the same few slots stay in cache.
Arena allocate(const Plan& plan);

}  // namespace intarsia::plan
