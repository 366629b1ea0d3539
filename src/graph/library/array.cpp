#include "graph/library/array.h"

#include <algorithm>
#include <numeric>

#include "support/error.h"

namespace intarsia::graph {

void check_rank(size_t rank) {
  check<Unsupported>(rank <= kMostAxes, "a tensor has {} axes, and the limit is {}", rank, kMostAxes);
}

Array::Array(Builder& builder, Value value) : builder_(&builder), value_(std::move(value)) {
  check_rank(rank());
}

Array Array::scalar(double number) const { return with(builder_->scalar(element(), number)); }

Array Array::scalar_size(const Expr& size) const {
  if (size.is_constant() && is_float(element())) return scalar(static_cast<double>(size.constant_term()));
  const Value integer = size.is_constant()
                            ? builder_->scalar(ElementType::I64, ir::Number{.integer = size.constant_term()})
                            : builder_->index(size);
  return cast(with(integer), element());
}

int Array::resolve_axis(int64_t axis, int rank) {
  check<InvalidInput>(axis >= -rank && axis < rank, "axis {} is out of range for {} axes", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes resolve_axes(const Axes& axes, int rank) {
  Axes resolved;
  for (const int64_t given : axes) {
    const int axis = Array::resolve_axis(given, rank);
    check<InvalidInput>(!std::ranges::contains(resolved, axis), "axis {} is given twice", axis);
    resolved.push_back(axis);
  }
  return resolved;
}

Axes axis_range(int first, int last) {
  Axes axes(std::max(last - first, 0));
  std::ranges::iota(axes, first);
  return axes;
}

Array elementwise(Scalar function, std::initializer_list<ArrayOrNumber> operands) {
  // The last array gives the type, since the first operand of a selection is its condition.
  const Array* model = nullptr;
  for (const ArrayOrNumber& operand : operands) {
    if (const auto* array = std::get_if<Array>(&operand)) model = array;
  }
  if (!model) fail("an elementwise function needs an array");
  Values values;
  for (const ArrayOrNumber& operand : operands) {
    const auto* array = std::get_if<Array>(&operand);
    values.push_back(array ? array->value() : model->scalar(std::get<double>(operand)).value());
  }
  return model->with(model->builder().elementwise(function, values));
}

Array cast(const Array& x, ElementType type) {
  return x.with(x.builder().elementwise(Scalar::Cast, {x.value()}, type));
}

Array operator~(const Array& x) { return x ^ x.scalar_size(-1); }

}  // namespace intarsia::graph
