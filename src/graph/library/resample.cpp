#include "graph/library/resample.h"

#include "graph/library/reshape.h"
#include "support/error.h"

namespace intarsia::graph {
namespace {

/// Nothing is read from an empty axis, so any position will do there.
Expr wrap(const Expr& position, const Expr& size) {
  return position % (size.is_constant() ? max(size, 1) : size);
}

Expr reflect(const Expr& position, const Expr& size) {
  const Expr period = 2 * size - 2;
  // Most paddings are shorter than the axis, and need no division.
  const bool is_near = provably_nonnegative(period - position) && provably_nonnegative(period + position);
  const Expr phase = is_near ? max(position, -position) : position % max(period, 1);
  return max(min(phase, period - phase), 0);
}

Expr position_inside(const Expr& position, const Expr& size, Border border) {
  if (border == Border::Edge) return max(min(position, size - 1), 0);
  return border == Border::Wrap ? wrap(position, size) : reflect(position, size);
}

/// The elements around the positions of a resampled axis.
struct Neighbours {
  /// Those `steps` after the last element that is not past the position.
  Array at(int steps) const {
    return resample(x, axis, size, [&](const Expr& i) {
      const auto [numerator, denominator] = source(i);
      return position_inside(numerator / denominator + steps, x.size(axis), Border::Edge);
    });
  }

  /// How far each position is past `at(0)`.
  Array distance() const {
    const Variables axes = index::make_axes(Exprs{size});
    const auto [numerator, denominator] = source(axes[0]);
    const Array rest = cast(x.with(x.builder().index(numerator % denominator, axes)), x.element());
    return unsqueeze(rest / x.scalar_size(denominator),
                     axis_range(1, x.rank() - Array::resolve_axis(axis, x.rank())));
  }

  Array x;
  int64_t axis;
  Expr size;
  Coordinates source;
};

}  // namespace

Array resample(const Array& x, int64_t axis, const Expr& size,
               const std::function<Expr(const Expr&)>& source) {
  const int changed = Array::resolve_axis(axis, x.rank());
  Exprs shape = x.shape();
  shape[changed] = size;
  IndexMap map = IndexMap::identity(index::make_axes(shape));
  map.results[changed] = source(map.domain[changed]);
  return x.with(x.builder().view(x.value(), std::move(map)));
}

Array tile(const Array& x, const Exprs& counts) {
  check<InvalidInput>(counts.size() == x.rank(), "got counts for {} of {} axes", counts.size(), x.rank());
  Array y = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (counts[axis] == 1) continue;
    x.builder().require(counts[axis], "a count is negative", {counts[axis]});
    y = resample(y, axis, x.size(axis) * counts[axis], [&](const Expr& i) { return wrap(i, x.size(axis)); });
  }
  return y;
}

Array pad(const Array& x, const std::vector<Padding>& paddings, Border border) {
  check<InvalidInput>(paddings.size() == x.rank(), "got paddings for {} of {} axes", paddings.size(),
                      x.rank());
  Array y = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Padding& padding = paddings[axis];
    if (padding.before == 0 && padding.after == 0) continue;
    const Expr size = padding.before + x.size(axis) + padding.after;
    const Expr kept = min(padding.before, 0) + x.size(axis) + min(padding.after, 0);
    x.builder().require(max(kept - 1, -size), "an empty axis has no elements to repeat", {kept});
    y = resample(y, axis, size, [&](const Expr& i) {
      return position_inside(i - max(padding.before, 0), kept, border) + max(-padding.before, 0);
    });
  }
  return y;
}

Array interpolate_linearly(const Array& x, int64_t axis, const Expr& size, const Coordinates& source) {
  const Neighbours near{x, axis, size, source};
  const Array t = near.distance();
  return near.at(0) * (1.0 - t) + near.at(1) * t;
}

Array interpolate_cubically(const Array& x, int64_t axis, const Expr& size, const Coordinates& source,
                            double slope) {
  const Neighbours near{x, axis, size, source};
  const Array t = near.distance();
  const auto inner = [&](const Array& d) { return (d * (slope + 2) - (slope + 3)) * d * d + 1.0; };
  const auto outer = [&](const Array& d) { return d * (1.0 - d) * (1.0 - d) * slope; };  // At 1 + d.
  return near.at(-1) * outer(t) + near.at(0) * inner(t) + near.at(1) * inner(1.0 - t) +
         near.at(2) * outer(1.0 - t);
}

}  // namespace intarsia::graph
