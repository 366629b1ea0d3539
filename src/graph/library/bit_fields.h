#pragma once

#include "graph/library/array.h"

/// Integers of fewer than 8 bits. They have no element type: neighbours along one axis share a word, the
/// first in its lowest bits, and graph arithmetic takes them out.
///
///     unpack_fields([0x4321, 0x0065], axis 0, 4 bits, size 6)  ==  [1, 2, 3, 4, 5, 6]    (16-bit words)
namespace intarsia::graph {

/// The first `size` fields along an axis of unsigned words, as uint8. `bits` is 1, 2, 4 or 8.
Array unpack_fields(const Array& words, int64_t axis, int bits, const Expr& size);

/// The uint32 words that hold the low `bits` of each of the 8-bit `fields` plus `offset`.
Tensor pack_fields(const Tensor& fields, int axis, int bits, int offset);

}  // namespace intarsia::graph
