#include "graph/library/normalize.h"

#include "graph/library/reduce.h"
#include "graph/library/reshape.h"

namespace intarsia::graph {
namespace {

Array below_maximum(const Array& x, const Axes& axes) {
  return x - reduce(Scalar::Max, x, axes, KeepAxes::Yes);
}

}  // namespace

Array softmax(const Array& x, const Axes& axes) {
  const Array weights = exp(below_maximum(x, axes));
  return weights / sum(weights, axes, KeepAxes::Yes);
}

Array log_softmax(const Array& x, const Axes& axes) {
  const Array shifted = below_maximum(x, axes);
  return shifted - log(sum(exp(shifted), axes, KeepAxes::Yes));
}

Standardized standardize(const Array& x, const Axes& axes, double epsilon) {
  const Array centre = mean(x, axes, KeepAxes::Yes);
  const Array centred = x - centre;
  const Array inverse_deviation = 1.0 / sqrt(mean(centred * centred, axes, KeepAxes::Yes) + epsilon);
  return {centred * inverse_deviation, centre, inverse_deviation};
}

Array batch_norm(const Array& x, const BatchStatistics& statistics, double epsilon) {
  const Array scale = statistics.scale / sqrt(statistics.variance + epsilon);
  const Array shift = statistics.bias - statistics.mean * scale;
  const Array scaled = x * per_channel(scale, x);
  return scaled + per_channel(shift, x);
}

}  // namespace intarsia::graph
