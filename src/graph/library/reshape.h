#pragma once

#include "graph/library/array.h"

/// Views that keep the elements in their row-major order.
namespace intarsia::graph {

Array reshape(const Array& x, const Exprs& shape);
/// The size of one more axis, with which `others` hold as many elements as `x`.
Expr missing_size(const Array& x, Exprs others);

/// Removes axes, which must have size 1.
Array squeeze(const Array& x, const Axes& axes);
/// Adds axes of size 1. They are counted in the result.
Array unsqueeze(const Array& x, const Axes& axes);

/// A vector with an element for each channel of `x`, shaped to broadcast along its axis 1.
Array per_channel(const Array& vector, const Array& x);

}  // namespace intarsia::graph
