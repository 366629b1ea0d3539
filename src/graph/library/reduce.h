#pragma once

#include "graph/library/array.h"

namespace intarsia::graph {

/// Whether the reduced axes stay in the result, with size 1.
enum class KeepAxes : bool { No, Yes };

/// Combines by Add, Multiply, Min or Max. With no axes, the result is `x`.
Array reduce(Scalar function, const Array& x, const Axes& axes, KeepAxes keep);

inline Array sum(const Array& x, const Axes& axes, KeepAxes keep) {
  return reduce(Scalar::Add, x, axes, keep);
}
Array mean(const Array& x, const Axes& axes, KeepAxes keep);
/// `log(sum(exp(x)))`, which overflows only where the result does.
Array log_sum_exp(const Array& x, const Axes& axes, KeepAxes keep);

/// The elements that a running sum adds up at a position.
struct Running {
  bool with_own = true;
  bool from_end = false;
};
/// Each sum is computed by itself, so the time grows with the square of the axis.
Array running_sum(const Array& x, int64_t axis, Running running);

/// Which of several equal elements is meant.
enum class Tie : bool { First, Last };
/// The int64 position of the Min or Max along an axis. As in NumPy, a NaN is both.
Array position_of(Scalar extreme, const Array& x, int64_t axis, Tie tie, KeepAxes keep);

}  // namespace intarsia::graph
