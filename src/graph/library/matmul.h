#pragma once

#include "graph/library/array.h"

namespace intarsia::graph {

/// NumPy's product of matrices: leading axes broadcast, and a vector counts as one row of `a` or one column
/// of `b`. It is one contraction with the axes (batch..., m, n, k).
Array matmul(const Array& a, const Array& b);

}  // namespace intarsia::graph
