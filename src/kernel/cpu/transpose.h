#pragma once

#include "kernel/builder.h"

namespace intarsia::kernel {

/// Loads a square of `lanes` vectors from a flat buffer, and transposes it by shuffles. Returns a local
/// buffer in which element `row * lanes + column` is the one at `start(column) + row`. `lanes` is a power of
/// two.
Value load_transposed(Builder& builder, const Value& buffer, int64_t lanes,
                      const std::function<Expr(int64_t column)>& start);

}  // namespace intarsia::kernel
