#include "graph/library/gather.h"

#include "graph/channels.h"
#include "graph/library/reshape.h"
#include "graph/library/views.h"
#include "support/arithmetic.h"

namespace intarsia::graph {
namespace {

/// Positions in an axis of `size`, counted from its start.
Array from_start(const Array& indices, const Expr& size) {
  check<InvalidInput>(info(indices.element()).kind == ElementKind::Signed,
                      "indices must be signed integers, not {}", info(indices.element()).name);
  const Array given = cast(indices, ElementType::I64);
  return where(less(given, 0.0), given + given.scalar_size(size), given);
}

/// Gathers from `x` into `shape`. The result's axes from `first_index_axis` on select an index, and those
/// around `axis` of `x` line up with the result's two ends.
Array gather(const Array& x, int axis, const Array& indices, int first_index_axis, Exprs shape) {
  const Array wrapped = from_start(indices, x.size(axis));
  const int rank = static_cast<int>(shape.size());
  shape.push_back(x.size(axis));
  const Variables axes = index::make_axes(shape);
  Exprs place;
  for (int i = 0; i < x.rank(); ++i)
    place.emplace_back(axes[i < axis ? i : i == axis ? rank : i + rank - x.rank()]);
  const Exprs index_place = index::to_exprs(std::span(axes).subspan(first_index_axis, indices.rank()));
  return x.with(x.builder().gather(rank, {x.value(), IndexMap{axes, place, {}}},
                                   {{wrapped.value(), IndexMap{axes, index_place, {}}}}));
}

/// The positions that a constant list of indices names, if they all exist.
std::optional<Table> known_positions(const Array& indices, const Expr& extent) {
  const Op& op = *indices.value();
  if (!op.is(kConstant) || op.rank() != 1 || info(op.element()).kind != ElementKind::Signed ||
      !fits_table(op.shape()[0]) || !fits_table(extent))
    return std::nullopt;
  const int64_t size = constant_value(extent);
  Table positions;
  for (const ir::Number index : ir::to_numbers(op.get<Tensor>())) {
    if (index.integer < -size || index.integer >= size) return std::nullopt;
    positions.push_back(floor_mod(index.integer, size));
  }
  return positions;
}

}  // namespace

Array take(const Array& x, const Array& indices, int64_t axis) {
  const int taken = Array::resolve_axis(axis, x.rank());
  if (const auto positions = known_positions(indices, x.size(taken)))
    return x.with(pick_channels(x.builder(), x.value(), taken, *positions));
  Exprs shape = x.shape();
  shape.insert(shape.erase(shape.begin() + taken), indices.shape().begin(), indices.shape().end());
  return gather(x, taken, indices, taken, std::move(shape));
}

Array take_along_axis(const Array& x, const Array& indices, int64_t axis) {
  const int taken = Array::resolve_axis(axis, x.rank());
  check<InvalidInput>(indices.rank() == x.rank(), "the data has {} axes and the indices {}", x.rank(),
                      indices.rank());
  for (int other = 0; other < x.rank(); ++other) {
    if (other == taken) continue;
    x.builder().require(x.size(other) - indices.size(other),
                        "the indices must not outgrow the data on other axes",
                        {indices.size(other), x.size(other)});
  }
  return gather(x, taken, indices, 0, indices.shape());
}

Array take_points(const Array& x, const Array& indices, int64_t batch_rank) {
  check<InvalidInput>(batch_rank >= 0 && batch_rank < indices.rank(),
                      "the indices have {} axes, and {} of a batch", indices.rank(), batch_rank);
  check<Unsupported>(indices.size(-1).is_constant(), "the rank would depend on a free size");
  const int64_t depth = constant_value(indices.size(-1));
  check<InvalidInput>(depth > 0 && batch_rank + depth <= x.rank(), "a point has {} coordinates, for {} axes",
                      depth, x.rank() - batch_rank);
  for (int axis = 0; axis < batch_rank; ++axis)
    x.builder().equate(x.size(axis), indices.size(axis), "the data and the indices must have one batch");

  const int points_rank = indices.rank() - 1;
  const auto indexed = std::span(x.shape()).subspan(batch_rank, depth);
  Exprs box(indices.shape().begin(), indices.shape().end() - 1);
  box.append_range(std::span(x.shape()).subspan(batch_rank + depth));
  const int rank = static_cast<int>(box.size());
  check_rank(rank);
  box.append_range(indexed);
  const Variables axes = index::make_axes(box);
  const Exprs point = index::to_exprs(axes);

  Exprs place(point.begin(), point.begin() + batch_rank);
  place.insert(place.end(), point.begin() + rank, point.end());
  place.insert(place.end(), point.begin() + points_rank, point.begin() + rank);
  std::vector<Operand> coordinates;
  for (const Array& piece : split(indices, -1, Exprs(depth, 1))) {
    const Array wrapped = from_start(squeeze(piece, {-1}), indexed[coordinates.size()]);
    coordinates.push_back(
        {wrapped.value(), IndexMap{axes, {point.begin(), point.begin() + points_rank}, {}}});
  }
  return x.with(x.builder().gather(rank, {x.value(), IndexMap{axes, place, {}}}, coordinates));
}

}  // namespace intarsia::graph
