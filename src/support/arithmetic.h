#pragma once

#include <cstdint>

#include "support/error.h"

namespace intarsia {

/// Rounds towards minus infinity. Here and in `floor_mod`, a divisor below 1 counts as 1, so nothing traps.
constexpr int64_t floor_div(int64_t a, int64_t b) { return b < 1 ? a : a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t floor_mod(int64_t a, int64_t b) { return b < 1 ? 0 : a % b + (a % b < 0 ? b : 0); }
constexpr int64_t ceil_div(int64_t a, int64_t b) { return b < 1 ? a : a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// Arithmetic on sizes, which come from models and callers and so may be absurd.
inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  check<InvalidInput>(!__builtin_add_overflow(a, b, &sum), "a size overflows 64 bits");
  return sum;
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  check<InvalidInput>(!__builtin_mul_overflow(a, b, &product), "a size overflows 64 bits");
  return product;
}

}  // namespace intarsia
