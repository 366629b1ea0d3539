#pragma once

#include "kernel/builder.h"

namespace intarsia::kernel {

/// What a statement such as `x = x + a * b - c` does to `x`.
struct Contribution {
  bool uses_old = false;
  /// If the new element is `function(old, term)`, for a function that may take its terms in any order.
  std::optional<Scalar> function;
  Value term;
};

/// `is_old` tells the values that are the element before the statement.
Contribution find_contribution(Builder& builder, const Value& value,
                               const std::function<bool(const Value&)>& is_old);

}  // namespace intarsia::kernel
