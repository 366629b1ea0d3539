#include "kernel/tile/tile.h"

#include "ir/text.h"

namespace intarsia::kernel {

Tile Tile::whole(const Value& buffer) {
  return {buffer, buffer->element(), IndexMap::identity(index::make_axes(buffer->shape()))};
}

IndexMap Tile::at(const Exprs& point) const {
  check<InvalidInput>(point.size() == map.domain.size(), "a buffer of {} axes has {} subscripts",
                      map.domain.size(), point.size());
  IndexMap place = map.at(point);
  for (size_t axis = 0; axis < point.size(); ++axis) {
    const Expr& extent = map.domain[axis].extent();
    place.defined.require(Predicate::within(point[axis], extent));
    // The algebra takes `i % n` to be below `n`, which fails just where the tile is empty.
    place.defined.require(extent - 1);
  }
  return place;
}

Tile Tile::slice(const Exprs& corner, const Exprs& shape) const {
  check<InvalidInput>(corner.size() == shape.size(), "a corner of {} axes starts a box of {}", corner.size(),
                      shape.size());
  const Variables axes = index::make_axes(shape);
  Exprs point = corner;
  for (size_t axis = 0; axis < point.size(); ++axis) point[axis] += axes[axis];
  IndexMap box = at(point);
  box.domain = axes;
  return {buffer, element, std::move(box)};
}

Tile Tile::view(const Exprs& shape, ElementType type) const {
  const Exprs old = this->shape();
  check<InvalidInput>(product(shape) * byte_size(type) == product(old) * byte_size(element),
                      "{} and {} differ in size", to_string(Type{element, old}),
                      to_string(Type{type, shape}));
  const Variables axes = index::make_axes(shape);
  const Expr position = linearize(index::to_exprs(axes), shape);
  if (byte_size(type) == byte_size(element)) {
    IndexMap reshaped = map.at(delinearize(position, old));
    reshaped.domain = axes;
    return {buffer, type, std::move(reshaped)};
  }
  Exprs recut = buffer->shape();
  const Expr row_bytes = recut.empty() ? 1 : recut.back() * byte_size(buffer->element());
  check<InvalidInput>(
      map == whole(buffer).map && element == buffer->element() && row_bytes % byte_size(type) == 0,
      "only a whole buffer, whose rows it divides, can be viewed as a type of another width");
  recut.back() = row_bytes / byte_size(type);
  return {buffer, type, {axes, delinearize(position, recut), {}}};
}

Tile Tile::squeeze(size_t rank) const {
  Exprs kept;
  size_t left = map.domain.size();
  for (const Expr& extent : shape()) {
    if (extent == 1 && left > rank) {
      --left;
    } else {
      kept.push_back(extent);
    }
  }
  const Variables axes = index::make_axes(kept);
  Exprs point;
  auto next = axes.begin();
  for (const Expr& extent : shape())
    point.push_back(next != axes.end() && next->extent() == extent ? Expr(*next++) : 0);
  IndexMap squeezed = map.at(point);
  squeezed.domain = axes;
  return {buffer, element, std::move(squeezed)};
}

}  // namespace intarsia::kernel
