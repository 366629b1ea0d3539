#pragma once

#include <initializer_list>
#include <random>
#include <utility>
#include <vector>

#include "ir/scalar.h"

namespace intarsia::test {

/// Draws the same values for a seed with every standard library, which `<random>`'s distributions do not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// The numbers in [0, count), in any order.
  std::vector<int64_t> permutation(int64_t count) {
    std::vector<int64_t> order;
    for (int64_t i = 0; i < count; ++i) {
      order.push_back(i);
      std::swap(order[i], order[between(0, i)]);
    }
    return order;
  }

  /// Floats lie in [-1, 1], and integers anywhere in their type.
  Tensor tensor(ElementType type, std::vector<int64_t> shape) {
    return generate(type, std::move(shape), [&]() -> ir::Number {
      if (is_float(type)) return {.real = static_cast<double>(engine_()) * 0x1p-63 - 1};
      return {.integer = type == ElementType::Bool ? between(0, 1) : static_cast<int64_t>(engine_())};
    });
  }

  Tensor integers(ElementType type, std::vector<int64_t> shape, int64_t low, int64_t high) {
    return generate(type, std::move(shape), [&] { return ir::Number{.integer = between(low, high)}; });
  }

 private:
  template <class Draw>
  static Tensor generate(ElementType type, std::vector<int64_t> shape, const Draw& draw) {
    std::vector<ir::Number> numbers(Tensor(type, shape).size());
    for (ir::Number& number : numbers) number = draw();
    return ir::to_tensor(type, std::move(shape), numbers);
  }

  std::mt19937_64 engine_;
};

}  // namespace intarsia::test
