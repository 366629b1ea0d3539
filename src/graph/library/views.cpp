#include "graph/library/views.h"

#include <algorithm>

#include "graph/library/reshape.h"
#include "support/error.h"

namespace intarsia::graph {
namespace {

constexpr int64_t kBeyondAnyAxis = Variable::kLargestSize;

Array view(const Array& x, IndexMap map) { return x.with(x.builder().view(x.value(), std::move(map))); }

/// `count` positions, `step` apart.
struct Progression {
  Expr start, count;
  int64_t step = 1;

  Expr at(const Expr& i) const { return start + i * step; }
};

Progression progression(const Expr& start, const Expr& stop, int64_t step) {
  check<InvalidInput>(step != 0, "the step is 0");
  const Expr distance = step > 0 ? stop - start : start - stop;
  return {start, max((distance - 1) / (step > 0 ? Expr(step) : -Expr(step)) + 1, 0), step};
}

/// A bound of a slice as a position in [low, high]. Where that is empty, so is the axis, and `high` wins.
Expr resolve_bound(const Expr& bound, const Expr& size, const Expr& low, const Expr& high) {
  if (bound.range().low >= kBeyondAnyAxis) return high;
  if (bound.range().high <= -kBeyondAnyAxis) return min(low, high);
  return min(max(select(bound, bound, bound + size), low), high);
}

Progression resolve_slice(const Slice& slice, const Expr& size) {
  const int64_t step = std::clamp(slice.step, -kBeyondAnyAxis, kBeyondAnyAxis);
  const Expr high = step > 0 ? size : size - 1;
  return progression(resolve_bound(slice.start, size, 0, high),
                     resolve_bound(slice.stop, size, step > 0 ? 0 : -1, high), step);
}

/// The positions that each axis of `x` has.
std::vector<Progression> whole_axes(const Array& x) {
  std::vector<Progression> axes;
  for (const Expr& size : x.shape()) axes.push_back({0, size});
  return axes;
}

/// Reads a progression of positions along each axis.
IndexMap strided_map(const std::vector<Progression>& axes) {
  Exprs shape;
  for (const Progression& axis : axes) shape.push_back(axis.count);
  IndexMap map = IndexMap::identity(index::make_axes(shape));
  for (size_t axis = 0; axis < axes.size(); ++axis) map.results[axis] = axes[axis].at(map.domain[axis]);
  return map;
}

/// Broadcasts to a shape that is known to fit.
Array repeat(const Array& x, const Exprs& shape) {
  check_rank(shape.size());
  const Variables axes = index::make_axes(shape);
  return view(x, {axes, Builder::broadcast_point(axes, x.shape()), {}});
}

}  // namespace

Array transpose(const Array& x, const Axes& order) {
  check<InvalidInput>(order.size() == x.rank(), "the order lists {} of {} axes", order.size(), x.rank());
  const Axes sources = resolve_axes(order, x.rank());
  Exprs shape;
  for (const int64_t source : sources) shape.push_back(x.size(source));
  IndexMap map{index::make_axes(shape), Exprs(x.rank()), {}};
  for (int axis = 0; axis < x.rank(); ++axis) map.results[sources[axis]] = map.domain[axis];
  return view(x, std::move(map));
}

Array swap_axes(const Array& x, int64_t first, int64_t second) {
  Axes order = axis_range(0, x.rank());
  std::swap(order[Array::resolve_axis(first, x.rank())], order[Array::resolve_axis(second, x.rank())]);
  return transpose(x, order);
}

Array broadcast_to(const Array& x, const Exprs& shape) {
  check<InvalidInput>(x.rank() <= shape.size(), "cannot broadcast {} axes to {}", x.rank(), shape.size());
  const auto targets = std::span(shape).last(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    x.builder().require(max(equality(x.size(axis), targets[axis]), equality(x.size(axis), 1)),
                        "only a size of 1 broadcasts to another", {x.size(axis), targets[axis]});
  }
  return repeat(x, shape);
}

Array broadcast_with(const Array& x, const Exprs& shape) {
  return repeat(x, x.builder().broadcast_shapes({x.shape(), shape}));
}

Array slice(const Array& x, const std::vector<Slice>& slices) {
  Axes sliced;
  for (const Slice& slice : slices) sliced.push_back(slice.axis);
  sliced = resolve_axes(sliced, x.rank());
  std::vector<Progression> axes = whole_axes(x);
  for (size_t i = 0; i < slices.size(); ++i) {
    Progression& axis = axes[sliced[i]];
    axis = resolve_slice(slices[i], x.size(sliced[i]));
    axis.count = x.builder().abbreviate(axis.count);
  }
  return view(x, strided_map(axes));
}

Arrays split(const Array& x, int64_t axis, const Exprs& sizes) {
  std::vector<Progression> axes = whole_axes(x);
  Progression& piece = axes[Array::resolve_axis(axis, x.rank())];
  Arrays pieces;
  for (const Expr& size : sizes) {
    piece.count = size;
    pieces.push_back(view(x, strided_map(axes)));
    piece.start += size;
  }
  x.builder().equate(piece.start, x.size(axis), "the pieces must add up to the axis");
  return pieces;
}

Array concat(const Arrays& pieces, int64_t axis) {
  check<InvalidInput>(!pieces.empty(), "there is nothing to join");
  Values values;
  for (const Array& piece : pieces) values.push_back(piece.value());
  return pieces[0].with(pieces[0].builder().concat(values, Array::resolve_axis(axis, pieces[0].rank())));
}

Array pad(const Array& x, const std::vector<Padding>& paddings, const Array& fill) {
  check<InvalidInput>(paddings.size() == x.rank(), "got paddings for {} of {} axes", paddings.size(),
                      x.rank());
  std::vector<Progression> axes;
  for (const auto& [before, after] : paddings)
    axes.push_back({-before, before + x.size(std::ssize(axes)) + after});
  IndexMap map = strided_map(axes);
  for (int axis = 0; axis < x.rank(); ++axis)
    map.defined.require(ir::Predicate::within(map.results[axis], x.size(axis)));
  return x.with(x.builder().view(x.value(), std::move(map), reshape(fill, {}).value()));
}

Array arange(Builder& builder, const Expr& start, const Expr& stop, int64_t step) {
  const IndexMap map = strided_map({progression(start, stop, step)});
  return {builder, builder.index(map.results[0], map.domain)};
}

}  // namespace intarsia::graph
