#pragma once

#include "graph/library/array.h"

/// Integers that stand for real numbers. The scale and the zero point broadcast like any operand.
namespace intarsia::graph {

/// `round(x / scale) + zero`, saturated to the type of `zero`.
inline Array quantize(const Array& x, const Array& scale, const Array& zero) {
  return elementwise(Scalar::Quantize, {x, scale, zero});
}

/// `(x - zero) * scale`, in the type of `scale`: a float, or int32.
inline Array dequantize(const Array& x, const Array& scale, const Array& zero) {
  return elementwise(Scalar::Dequantize, {x, scale, zero});
}

}  // namespace intarsia::graph
