#pragma once

#include <string_view>

#include "index/map.h"

namespace intarsia::index {

/// Where the elements of a tensor lie in memory. Each axis is written as one or more digits, and memory is
/// row-major over the digits. NCHW16c is n, c / 16, h, w, c % 16.
///
/// A layout holds no sizes, so it fits any tensor of its rank, and it inverts by construction. An axis that
/// its blocks do not divide is padded. The padding of a constant holds zeros, and any other may hold
/// anything: no result depends on it.
class Layout {
 public:
  struct Digit {
    int axis;
    /// The digit's extent, or 0 for an axis's leading digit, which takes what its blocks leave.
    int64_t block = 0;

    auto operator<=>(const Digit&) const = default;
  };

  /// Outermost first. Each axis has one leading digit, which comes before its blocks.
  explicit Layout(std::vector<Digit> digits = {});

  static Layout row_major(size_t rank);
  /// The axes whole, outermost first.
  static Layout ordered(std::span<const int> axes);

  /// Reads a string such as "NCHW16c", where `names` gives the axes their capital letters in order.
  static Layout parse(std::string_view text, std::string_view names = kAlphabet);
  std::string to_string(std::string_view names = kAlphabet) const;
  static constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

  const std::vector<Digit>& digits() const { return digits_; }
  size_t rank() const;

  /// The extent of each digit.
  Exprs stored_shape(std::span<const Expr> shape) const;
  /// The number of elements in memory, padding included.
  Expr stored_size(std::span<const Expr> shape) const { return product(stored_shape(shape)); }
  /// The position of an element in memory.
  Expr offset(std::span<const Expr> shape, std::span<const Expr> point) const;
  /// From the digits to the tensor's axes. It is undefined on the padding.
  IndexMap inverse(std::span<const Expr> shape) const;

  auto operator<=>(const Layout&) const = default;

 private:
  /// The product of the blocks that come after a digit on its axis.
  int64_t weight(size_t position) const;

  std::vector<Digit> digits_;
};

}  // namespace intarsia::index
