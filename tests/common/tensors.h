#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "ir/scalar.h"
#include "support/text.h"

namespace intarsia::test {

using Tensors = std::vector<Tensor>;

template <class T>
Tensor vector_of(ElementType type, const std::vector<T>& elements) {
  Tensor tensor(type, {std::ssize(elements)});
  std::ranges::copy(elements, tensor.elements<T>().begin());
  return tensor;
}

/// Memory that no kernel has written yet. All bits are set, so each float is a NaN and no bool is valid.
inline Tensor poisoned(ElementType type, std::vector<int64_t> shape) {
  Tensor tensor(type, std::move(shape));
  std::ranges::fill(tensor.bytes(), std::byte{0xff});
  return tensor;
}

inline Tensor clone(const Tensor& tensor) {
  Tensor copy(tensor.type(), tensor.shape());
  std::ranges::copy(tensor.bytes(), copy.bytes().begin());
  return copy;
}

/// Integers, infinities and NaNs must match. Other floats may be off by `tolerance` times the largest finite
/// expected element, or times 1 if that is more.
inline testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.shape() != expected.shape()) {
    return testing::AssertionFailure()
           << fmt::format("the shape is [{}], not [{}]", join(actual.shape()), join(expected.shape()));
  }
  const std::vector<ir::Number> got = ir::to_numbers(actual);
  const std::vector<ir::Number> wanted = ir::to_numbers(expected);
  const bool is_real = is_float(expected.type());
  double largest = 1;
  for (const ir::Number number : wanted) {
    if (is_real && std::isfinite(number.real)) largest = std::max(largest, std::abs(number.real));
  }
  const auto [a, b] = std::ranges::mismatch(got, wanted, [&](ir::Number x, ir::Number y) {
    if (!is_real) return x.integer == y.integer;
    return x.real == y.real || std::abs(x.real - y.real) <= tolerance * largest ||
           (std::isnan(x.real) && std::isnan(y.real));
  });
  if (a == got.end()) return testing::AssertionSuccess();
  const auto show = [&](ir::Number x) {
    return is_real ? fmt::format("{}", x.real) : std::to_string(x.integer);
  };
  return testing::AssertionFailure() << fmt::format("element {} of [{}] is {}, not {}", a - got.begin(),
                                                    join(actual.shape()), show(*a), show(*b));
}

inline testing::AssertionResult are_close(const Tensors& actual, const Tensors& expected, double tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the numbers of tensors differ";
  for (size_t i = 0; i < actual.size(); ++i) {
    if (auto result = is_close(actual[i], expected[i], tolerance); !result)
      return result << " in tensor " << i;
  }
  return testing::AssertionSuccess();
}

}  // namespace intarsia::test
