#pragma once

#include "graph/library/array.h"

/// Softmax and normalisation, spelled out in plain ops. Fusion makes one kernel of each.
namespace intarsia::graph {

Array softmax(const Array& x, const Axes& axes);
Array log_softmax(const Array& x, const Axes& axes);

struct Standardized {
  Array values;  ///< `(x - mean) * inverse_deviation`
  /// These keep the reduced axes. `epsilon` is added to the variance.
  Array mean, inverse_deviation;
};
Standardized standardize(const Array& x, const Axes& axes, double epsilon);

/// What batch normalisation has learnt.
struct BatchStatistics {
  Array scale, bias, mean, variance;
};
/// Takes a vector over axis 1 for each statistic. Gives `x * s + t`, where `s` and `t` follow from the
/// statistics alone and so fold into a convolution's weights.
Array batch_norm(const Array& x, const BatchStatistics& statistics, double epsilon);

}  // namespace intarsia::graph
