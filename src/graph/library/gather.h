#pragma once

#include "graph/library/array.h"

/// Reading at positions that are data. A negative index counts from the end, and one that is still outside
/// its axis is an error when the model runs.
namespace intarsia::graph {

/// `y[a..., b..., c...] = x[a..., indices[b...], c...]`
Array take(const Array& x, const Array& indices, int64_t axis);

/// `y[a..., b, c...] = x[a..., indices[a..., b, c...], c...]`
Array take_along_axis(const Array& x, const Array& indices, int64_t axis);

/// `y[a..., b..., c...] = x[a..., indices[a..., b..., :], c...]`, where there are `batch_rank` axes `a`.
Array take_points(const Array& x, const Array& indices, int64_t batch_rank);

}  // namespace intarsia::graph
