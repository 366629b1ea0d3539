#pragma once

#include <string_view>

#include "index/map.h"

namespace intarsia::index {

/// Which thread and register hold each element of a tile, or run each iteration of a loop.
///
/// The number of a thread, and that of a register, are written in digits, most significant first. Each digit
/// steps along an axis of the tile. A thread digit may instead count replicas, which all hold the same
/// element. The accumulator of `mma.m16n8k8`, whose 32 threads hold 4 elements each, is
///
///     8a1 4b2 | 2a8 2b1        row = thread / 4 + register / 2 * 8, column = thread % 4 * 2 + register % 2
///
/// and a sum along its rows is `8a1 4r | 2a8`. The digits cover a box. A larger tile repeats that box in
/// further registers, and a register that lies past the tile's end holds nothing. So a partition fits any
/// shape.
struct Partition {
  static constexpr int kReplica = -1;

  struct Digit {
    int axis;
    int64_t extent;
    int64_t weight = 1;

    bool operator==(const Digit&) const = default;
  };

  std::vector<Digit> threads, registers;

  static Partition parse(std::string_view text);
  std::string to_string() const;

  /// Recovers the digits of a function from the elements of a tile and their replicas, which are the last
  /// axis of `shape`, to a thread and a register. Null if it is not made of digits.
  static std::optional<Partition> fit(std::span<const int64_t> shape, const IndexMap& owner);

  int64_t thread_count() const;
  /// The extent of the box along an axis.
  int64_t span(int axis) const;
  /// The extents of the register digits, after one for each axis that counts boxes.
  Exprs register_shape(std::span<const Expr> shape) const;

  /// The element in a register, which is given by its digits.
  Exprs element(const Expr& thread, std::span<const Expr> digits) const;
  /// The digits of the register that holds an element.
  Exprs register_of(std::span<const Expr> point) const;
  /// True only if `thread` holds the element.
  bool holds(const Expr& thread, std::span<const Expr> point) const;

  Expr thread_digit(const Expr& thread, size_t position) const;
  /// Holds for one of the threads that have the same elements.
  Predicate is_first_replica(const Expr& thread) const;

  /// The partition of a buffer that is read at `subscripts` by a loop over `axes` that has this one. Null
  /// unless each subscript is a constant or one of the axes, which may be divided by a constant.
  std::optional<Partition> project(std::span<const Variable> axes, std::span<const Expr> subscripts) const;

  bool operator==(const Partition&) const = default;
};

}  // namespace intarsia::index
