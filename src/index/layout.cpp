#include "index/layout.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "support/arithmetic.h"

namespace intarsia::index {

Layout::Layout(std::vector<Digit> digits) : digits_(std::move(digits)) {
  std::set<int> started;
  for (const Digit& digit : digits_) {
    check<InvalidInput>(digit.axis >= 0 && digit.axis < rank(), "the layout leaves out an axis");
    check<InvalidInput>(digit.block >= 0 && started.insert(digit.axis).second == (digit.block == 0),
                        "a layout names each axis once, and before its blocks");
  }
}

Layout Layout::row_major(size_t rank) {
  std::vector<Digit> digits(rank);
  for (int axis = 0; axis < rank; ++axis) digits[axis].axis = axis;
  return Layout(std::move(digits));
}

Layout Layout::ordered(std::span<const int> axes) {
  std::vector<Digit> digits;
  for (const int axis : axes) digits.push_back({axis});
  return Layout(std::move(digits));
}

Layout Layout::parse(std::string_view text, std::string_view names) {
  std::vector<Digit> digits;
  for (const char* next = text.begin(); next != text.end(); ++next) {
    int64_t block = 0;
    const char* letter = std::from_chars(next, text.end(), block).ptr;
    const auto c = static_cast<unsigned char>(letter == text.end() ? 0 : *letter);
    const size_t axis = names.find(static_cast<char>(std::toupper(c)));
    const bool well_formed = std::islower(c) ? block > 0 : letter == next;
    check<InvalidInput>(axis != std::string_view::npos && well_formed, "'{}' is not a layout of the axes {}",
                        text, names);
    digits.push_back({static_cast<int>(axis), block});
    next = letter;
  }
  return Layout(std::move(digits));
}

std::string Layout::to_string(std::string_view names) const {
  std::string text;
  for (const Digit& digit : digits_) {
    const char name = names.at(digit.axis);
    text += digit.block == 0 ? std::string(1, name) : fmt::format("{}{:c}", digit.block, std::tolower(name));
  }
  return text;
}

size_t Layout::rank() const { return std::ranges::count(digits_, 0, &Digit::block); }

int64_t Layout::weight(size_t position) const {
  int64_t weight = 1;
  for (size_t later = position + 1; later < digits_.size(); ++later) {
    if (digits_[later].axis == digits_[position].axis) weight = checked_mul(weight, digits_[later].block);
  }
  return weight;
}

Exprs Layout::stored_shape(std::span<const Expr> shape) const {
  check(shape.size() == rank(), "a layout of rank {} for a tensor of rank {}", rank(), shape.size());
  Exprs stored;
  for (const Digit& digit : digits_) {
    stored.push_back(digit.block > 0 ? digit.block : ceil_div(shape[digit.axis], weight(stored.size())));
  }
  return stored;
}

Expr Layout::offset(std::span<const Expr> shape, std::span<const Expr> point) const {
  Exprs values;
  for (const Digit& digit : digits_) {
    const Expr value = point[digit.axis] / weight(values.size());
    values.push_back(digit.block > 0 ? value % digit.block : value);
  }
  return linearize(values, stored_shape(shape));
}

IndexMap Layout::inverse(std::span<const Expr> shape) const {
  IndexMap map{make_axes(stored_shape(shape)), Exprs(shape.size()), {}};
  for (size_t i = 0; i < digits_.size(); ++i) map.results[digits_[i].axis] += map.domain[i] * weight(i);
  for (size_t axis = 0; axis < shape.size(); ++axis) map.defined.require(shape[axis] - 1 - map.results[axis]);
  return map;
}

}  // namespace intarsia::index
