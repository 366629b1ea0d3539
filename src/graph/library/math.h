#pragma once

#include "graph/library/array.h"

/// Elementwise functions that are formulas over the scalar table. All pass NaN on.
namespace intarsia::graph {

Array sign(const Array& x);
Array is_nan(const Array& x);

/// What is left of a division of integers. These have the sign of `a` and of `b`, in that order.
Array truncated_remainder(const Array& a, const Array& b);
Array floored_remainder(const Array& a, const Array& b);

/// Of an integer, it throws Unsupported unless the exponent is a small natural number.
Array power(const Array& x, double exponent);
/// Takes floats. Its relative error grows with the logarithm of the result, to 1e-5 at the ends of float32.
Array power(const Array& x, const Array& exponent);

inline Array relu(const Array& x) { return maximum(x, 0.0); }
inline Array leaky_relu(const Array& x, const ArrayOrNumber& slope) {
  return where(less(x, 0.0), x * slope, x);
}
/// `alpha * (exp(x) - 1)` below zero, and `x` elsewhere.
Array elu(const Array& x, double alpha);
Array sigmoid(const Array& x);
/// `slope * x + offset`, clamped to [0, 1].
Array hard_sigmoid(const Array& x, double slope, double offset);
/// `log(1 + exp(x))`
Array softplus(const Array& x);
Array gelu(const Array& x);
/// The usual approximation of `gelu`.
Array gelu_by_tanh(const Array& x);

}  // namespace intarsia::graph
