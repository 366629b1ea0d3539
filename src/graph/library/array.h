#pragma once

#include <initializer_list>
#include <variant>

#include "graph/builder.h"

/// The tensor functions that front ends share, as NumPy would spell them. Each adds plain graph ops:
///
///     const Array centred = x - mean(x, {-1}, KeepAxes::Yes);
///
/// They check their arguments as Builder does. Their maps stay inside their operands for all free sizes that
/// meet the graph's requirements, 0 included.
namespace intarsia::graph {

/// Leaves a layout, which names axes by letters, some letters to spare.
inline constexpr int kMostAxes = 16;
/// Throws Unsupported above kMostAxes.
void check_rank(size_t rank);

/// A value, with the builder to which functions of it are added.
class Array {
 public:
  Array(Builder& builder, Value value);

  Builder& builder() const { return *builder_; }
  const Value& value() const { return value_; }
  ElementType element() const { return value_->element(); }
  const Exprs& shape() const { return value_->shape(); }
  int rank() const { return value_->rank(); }
  const Expr& size(int64_t axis) const { return shape()[resolve_axis(axis, rank())]; }

  /// Another value of the same builder.
  Array with(Value value) const { return {*builder_, std::move(value)}; }
  /// A number or a size, with this array's element type and no axes.
  Array scalar(double number) const;
  Array scalar_size(const Expr& size) const;

  /// An axis in [0, rank). Here and in all the library, a negative axis counts from the end.
  static int resolve_axis(int64_t axis, int rank);

 private:
  Builder* builder_;
  Value value_;
};

using Arrays = std::vector<Array>;
using Axes = std::vector<int64_t>;

/// Resolves each axis, and refuses one that comes twice.
Axes resolve_axes(const Axes& axes, int rank);
/// The axes in [first, last).
Axes axis_range(int first, int last);

/// A number takes the element type of the arrays beside it.
using ArrayOrNumber = std::variant<Array, double>;

/// Broadcasts its operands, of which at least one is an array.
Array elementwise(Scalar function, std::initializer_list<ArrayOrNumber> operands);
Array cast(const Array& x, ElementType type);

inline Array operator+(const ArrayOrNumber& a, const ArrayOrNumber& b) {
  return elementwise(Scalar::Add, {a, b});
}
inline Array operator-(const ArrayOrNumber& a, const ArrayOrNumber& b) {
  return elementwise(Scalar::Subtract, {a, b});
}
inline Array operator*(const ArrayOrNumber& a, const ArrayOrNumber& b) {
  return elementwise(Scalar::Multiply, {a, b});
}
inline Array operator/(const ArrayOrNumber& a, const ArrayOrNumber& b) {
  return elementwise(Scalar::Divide, {a, b});
}
inline Array operator-(const Array& x) { return elementwise(Scalar::Negate, {x}); }
inline Array operator&(const Array& a, const Array& b) { return elementwise(Scalar::And, {a, b}); }
inline Array operator|(const Array& a, const Array& b) { return elementwise(Scalar::Or, {a, b}); }
inline Array operator^(const Array& a, const Array& b) { return elementwise(Scalar::Xor, {a, b}); }
/// Flips a bool, or each bit of an integer.
Array operator~(const Array& x);

inline Array equal(const ArrayOrNumber& a, const ArrayOrNumber& b) {
  return elementwise(Scalar::Equal, {a, b});
}
inline Array less(const ArrayOrNumber& a, const ArrayOrNumber& b) {
  return elementwise(Scalar::Less, {a, b});
}
inline Array minimum(const Array& a, const ArrayOrNumber& b) { return elementwise(Scalar::Min, {a, b}); }
inline Array maximum(const Array& a, const ArrayOrNumber& b) { return elementwise(Scalar::Max, {a, b}); }
inline Array where(const Array& test, const ArrayOrNumber& a, const ArrayOrNumber& b) {
  return elementwise(Scalar::Select, {test, a, b});
}

inline Array abs(const Array& x) { return elementwise(Scalar::Abs, {x}); }
inline Array sqrt(const Array& x) { return elementwise(Scalar::Sqrt, {x}); }
inline Array exp(const Array& x) { return elementwise(Scalar::Exp, {x}); }
inline Array log(const Array& x) { return elementwise(Scalar::Log, {x}); }
inline Array erf(const Array& x) { return elementwise(Scalar::Erf, {x}); }
inline Array tanh(const Array& x) { return elementwise(Scalar::Tanh, {x}); }

}  // namespace intarsia::graph
