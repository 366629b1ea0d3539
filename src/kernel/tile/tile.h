#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// A buffer as a tile program sees it: whole, or through slices and reshapes.
struct Tile {
  Value buffer;
  /// May differ from the buffer's, whose bits it then reads in another way.
  ElementType element;
  /// From the tile's axes to the buffer's. If the elements differ in width, the last axis counts the tile's.
  IndexMap map;

  static Tile whole(const Value& buffer);

  Exprs shape() const { return extents(map.domain); }
  /// The buffer's subscripts for any point. They are undefined outside the tile.
  IndexMap at(const Exprs& point) const;

  /// A box, which may stick out of the tile.
  Tile slice(const Exprs& corner, const Exprs& shape) const;
  /// The same elements in row-major order. Throws InvalidInput unless the number of bytes stays the same.
  Tile view(const Exprs& shape, ElementType type) const;
  /// Without its axes of one element, from the first on, until `rank` are left.
  Tile squeeze(size_t rank = 0) const;
};

}  // namespace intarsia::kernel
