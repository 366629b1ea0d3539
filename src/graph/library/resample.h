#pragma once

#include <functional>

#include "graph/library/views.h"

/// Functions that may read an element several times.
namespace intarsia::graph {

/// `y[..., i, ...] = x[..., source(i), ...]` for `i < size`. The source must lie inside the axis.
Array resample(const Array& x, int64_t axis, const Expr& size,
               const std::function<Expr(const Expr&)>& source);

/// Whole copies of `x`, with a count for each axis.
Array tile(const Array& x, const Exprs& counts);

/// How `a b c` goes on past its ends.
enum class Border : uint8_t {
  Edge,     ///< `a a | a b c | c c`
  Reflect,  ///< `c b | a b c | b a`
  Wrap,     ///< `b c | a b c | a b`
};
/// Takes a padding for each axis. Elements that a negative amount removes are not repeated.
Array pad(const Array& x, const std::vector<Padding>& paddings, Border border);

/// A position that may lie between elements.
struct Fraction {
  Expr numerator, denominator;
};
using Coordinates = std::function<Fraction(const Expr&)>;

/// As `resample`, from the two elements around each position. Beyond its ends, the axis repeats them.
Array interpolate_linearly(const Array& x, int64_t axis, const Expr& size, const Coordinates& source);
/// The same from four elements, by Keys' cubic convolution, whose kernel has `slope` at a distance of 1.
Array interpolate_cubically(const Array& x, int64_t axis, const Expr& size, const Coordinates& source,
                            double slope);

}  // namespace intarsia::graph
