#include "graph/library/reduce.h"

#include <algorithm>
#include <limits>

#include "graph/library/math.h"
#include "graph/library/reshape.h"
#include "graph/library/views.h"

namespace intarsia::graph {

Array reduce(Scalar function, const Array& x, const Axes& axes, KeepAxes keep) {
  if (axes.empty()) return x;
  Axes reduced = resolve_axes(axes, x.rank());
  std::ranges::sort(reduced);

  Exprs box;
  std::vector<size_t> sources(x.rank());  // The axis of the op that runs along each axis of `x`.
  for (int axis = 0; axis < x.rank(); ++axis) {
    sources[axis] = box.size();
    if (!std::ranges::binary_search(reduced, axis)) {
      box.push_back(x.size(axis));
    } else if (keep == KeepAxes::Yes) {
      box.emplace_back(1);
    }
  }
  const int rank = static_cast<int>(box.size());
  for (const int64_t axis : reduced) {
    sources[axis] = box.size();
    box.push_back(x.size(axis));
  }

  IndexMap map{index::make_axes(box), {}, {}};
  for (const size_t source : sources) map.results.emplace_back(map.domain[source]);
  return x.with(x.builder().reduce(function, rank, {x.value(), std::move(map)}));
}

Array mean(const Array& x, const Axes& axes, KeepAxes keep) {
  if (axes.empty()) return x;
  const Array total = sum(x, axes, keep);
  Expr count = 1;
  for (const int64_t axis : axes) count *= x.size(axis);
  return total / x.scalar_size(count);
}

Array log_sum_exp(const Array& x, const Axes& axes, KeepAxes keep) {
  const Array largest = reduce(Scalar::Max, x, axes, KeepAxes::Yes);
  // Subtracting an infinity from itself would turn an infinite result into NaN.
  const Array shift = where(less(abs(largest), std::numeric_limits<double>::infinity()), largest, 0.0);
  const Array result = log(sum(exp(x - shift), axes, KeepAxes::Yes)) + shift;
  return keep == KeepAxes::Yes ? result : squeeze(result, axes);
}

Array running_sum(const Array& x, int64_t axis, Running running) {
  const int summed = Array::resolve_axis(axis, x.rank());
  Exprs box = x.shape();
  box.push_back(x.size(summed));
  IndexMap map{index::make_axes(box), {}, {}};
  map.results = index::to_exprs(std::span(map.domain).first(x.rank()));
  map.results[summed] = map.domain.back();
  const Expr ahead = map.domain[summed] - map.domain.back();
  map.defined.require((running.from_end ? -ahead : ahead) - (running.with_own ? 0 : 1));
  return x.with(x.builder().reduce(Scalar::Add, x.rank(), {x.value(), std::move(map)}));
}

Array position_of(Scalar extreme, const Array& x, int64_t axis, Tie tie, KeepAxes keep) {
  const Expr& size = x.size(axis);
  x.builder().require(size - 1, "an empty axis has no least or greatest element", {size});
  Array found = equal(x, reduce(extreme, x, {axis}, KeepAxes::Yes));
  if (is_float(x.element())) found = found | is_nan(x);
  const Array positions =
      unsqueeze(arange(x.builder(), 0, size), axis_range(1, x.rank() - Array::resolve_axis(axis, x.rank())));
  const Array candidates = where(found, positions, positions.scalar_size(tie == Tie::First ? size - 1 : 0));
  return reduce(tie == Tie::First ? Scalar::Min : Scalar::Max, candidates, {axis}, keep);
}

}  // namespace intarsia::graph
