#pragma once

#include "graph/library/array.h"

/// Functions that reorder, select, repeat and join elements.
namespace intarsia::graph {

/// Axis `i` of the result is axis `order[i]` of `x`.
Array transpose(const Array& x, const Axes& order);
Array swap_axes(const Array& x, int64_t first, int64_t second);

/// Repeats `x` along its axes of size 1, and along new leading ones.
Array broadcast_to(const Array& x, const Exprs& shape);
/// As `broadcast_to`, but a size of 1 in `shape` also gives way to that of `x`.
Array broadcast_with(const Array& x, const Exprs& shape);

/// `start:stop:step` along an axis. A negative bound counts from the end, and any bound outside the axis is
/// clamped, so INT64_MAX and INT64_MIN stand for its ends.
struct Slice {
  int64_t axis;
  Expr start, stop;
  int64_t step = 1;
};
Array slice(const Array& x, const std::vector<Slice>& slices);

/// Consecutive pieces of these sizes, which add up to the axis.
Arrays split(const Array& x, int64_t axis, const Exprs& sizes);
Array concat(const Arrays& pieces, int64_t axis);

/// A negative amount removes elements.
struct Padding {
  Expr before, after;
};
/// Takes a padding for each axis, and a `fill` of one element.
Array pad(const Array& x, const std::vector<Padding>& paddings, const Array& fill);

/// The int64 vector of `start`, `start + step` and so on, up to but not including `stop`.
Array arange(Builder& builder, const Expr& start, const Expr& stop, int64_t step = 1);

}  // namespace intarsia::graph
