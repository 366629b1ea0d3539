#include "graph/library/resample.h"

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

}  // namespace intarsia::graph
