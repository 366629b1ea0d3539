#pragma once

#include "schedule/cpu/problem.h"

namespace intarsia::schedule::cpu {

/// How a loop that does not fill its last vector ends.
struct Tail {
  enum class Method : uint8_t {
    Mask,
    /// The last vector steps back to end with the loop, and repeats some work. A free extent that turns out
    /// shorter than a vector is masked.
    Overlap,
    /// The last vector is stored as narrower whole ones. Its terms, if it has any, are masked.
    Cut,
  };

  Method method;
  /// Of the loop's vectors.
  int64_t lanes;
  /// Of the last vector, in plain vector instructions.
  double cost = 0;
};

/// The method that costs least, for the accesses that move along the loop. The planner weighs a fourth, a
/// padded layout, by the accesses that it aligns.
Tail choose_tail(const Problem& problem, const Variable& loop);

}  // namespace intarsia::schedule::cpu
