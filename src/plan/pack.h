#pragma once

#include "index/layout.h"
#include "intarsia/tensor.h"

namespace intarsia::plan {

/// A row-major tensor as `layout` stores it, with zeros in the padding. The result has an axis for each
/// digit.
Tensor pack(const Tensor& tensor, const index::Layout& layout);

/// The inverse of `pack`, for a tensor of the given shape.
Tensor unpack(const Tensor& stored, const index::Layout& layout, const std::vector<int64_t>& shape);

}  // namespace intarsia::plan
