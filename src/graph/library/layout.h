#pragma once

#include "graph/library/array.h"

/// Tensors whose layout the user has chosen.
namespace intarsia::graph {

inline Array pin(Pin kind, const Array& x, const ir::Layout& layout) {
  return x.with(x.builder().pin(kind, x.value(), layout));
}

/// The array that has an axis for each digit of the layout, and so lies in row-major order as `x` does in
/// the layout. Its padding is zero. `x` is pinned, so that this view need move nothing.
Array to_stored(const Array& x, const ir::Layout& layout);

/// The inverse: the tensor of this `shape` that `stored` holds, pinned to the layout that it is in.
Array from_stored(const Array& stored, const ir::Layout& layout, const Exprs& shape);

}  // namespace intarsia::graph
