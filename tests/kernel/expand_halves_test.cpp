// `Half` rounds in float64, and `expand_halves` works on bits. Each checks the other.

#include "kernel/passes/expand_halves.h"

#include <bit>
#include <numeric>

#include "common/tensors.h"
#include "kernel/builder.h"
#include "kernel/simulate.h"
#include "support/half.h"

namespace intarsia::test {
namespace {

using enum ElementType;
using Limits = std::numeric_limits<float>;

template <class T>
T from_bits(int bits) {
  T half;
  half.bits = bits;
  return half;
}

/// Casts by arithmetic, but for float16 to float32, which every target has.
Tensor cast_expanded(const Tensor& input, ElementType to) {
  const int64_t count = input.shape()[0];
  kernel::Builder builder;
  const ir::Value x = builder.buffer(kernel::Memory::Input, {input.type(), {count}});
  const ir::Value y = builder.buffer(kernel::Memory::Output, {to, {count}});
  builder.loop(kernel::Loop::Serial, "i", count,
               [&](const ir::Expr& i) { builder.store({y, {i}}, builder.cast(builder.load({x, {i}}), to)); });
  const Tensors arguments{input, Tensor(to, {count})};
  kernel::simulate(
      kernel::expand_halves(builder.finish(), [](ElementType from, ElementType) { return from == F16; }),
      arguments, {});
  return arguments[1];
}

template <class T>
class Halves : public testing::Test {
 protected:
  static constexpr ElementType kType = std::is_same_v<T, Float16> ? F16 : BF16;

  /// Each case is a float and the bits that it rounds to, and is tried with both signs.
  static void expect_rounding(std::vector<std::pair<float, int>> cases) {
    for (const auto& [x, bits] : std::vector(cases)) cases.emplace_back(-x, bits | 0x8000);
    std::vector<float> inputs(cases.size());
    std::ranges::transform(cases, inputs.begin(), &std::pair<float, int>::first);
    const Tensor results = cast_expanded(vector_of(F32, inputs), kType);
    for (size_t i = 0; const auto& [x, bits] : cases) {
      ASSERT_EQ(T(x).bits, bits) << "Half, at " << std::hexfloat << x;
      ASSERT_EQ(results.elements<uint16_t>()[i++], bits) << "expand_halves, at " << std::hexfloat << x;
    }
  }

  static float value_of(int bits) { return static_cast<float>(from_bits<T>(bits)); }
};

using HalfTypes = testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(Halves, HalfTypes);

TYPED_TEST(Halves, EveryValueWidensAlike) {
  Tensor all(this->kType, {1 << 16});
  std::iota(all.elements<uint16_t>().begin(), all.elements<uint16_t>().end(), 0);
  const Tensor results = cast_expanded(all, F32);
  for (int bits = 0; const float actual : results.elements<float>()) {
    const float expected = this->value_of(bits++);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual)
                                     : std::bit_cast<uint32_t>(actual) == std::bit_cast<uint32_t>(expected))
        << std::hex << bits - 1;
  }
}

TYPED_TEST(Halves, EveryValueNarrowsToItself) {
  std::vector<std::pair<float, int>> cases;
  for (int bits = 0; bits <= TypeParam::kInfinity; ++bits) cases.emplace_back(this->value_of(bits), bits);
  this->expect_rounding(cases);
}

TYPED_TEST(Halves, EveryTieGoesToEvenAndItsNeighboursToTheNearest) {
  std::vector<std::pair<float, int>> cases{{Limits::denorm_min(), 0}, {Limits::max(), TypeParam::kInfinity}};
  for (int below = 0; below < TypeParam::kInfinity; ++below) {
    // The step to infinity counts as long as the one before it.
    const int step = std::min(below, TypeParam::kInfinity - 2);
    const float tie = this->value_of(below) + (this->value_of(step + 1) - this->value_of(step)) / 2;
    cases.insert(cases.end(), {{std::nextafter(tie, 0.0F), below},
                               {tie, below + below % 2},
                               {std::nextafter(tie, Limits::infinity()), below + 1}});
  }
  this->expect_rounding(cases);
}

TYPED_TEST(Halves, ANanStaysOneWhicheverBitsItHas) {
  for (const uint32_t bits : {0x7f80'0001U, 0x7fc0'0000U, 0x7fff'ffffU, 0xffff'ffffU}) {
    const auto nan = std::bit_cast<float>(bits);
    const Tensor result = cast_expanded(vector_of<float>(F32, {nan}), this->kType);
    EXPECT_TRUE(std::isnan(this->value_of(result.elements<uint16_t>()[0]))) << std::hex << bits;
    EXPECT_TRUE(std::isnan(this->value_of(TypeParam(nan).bits))) << std::hex << bits;
  }
}

TEST(Float16, HasTheValuesOfTheStandard) {
  EXPECT_EQ(from_bits<Float16>(0x0001), 0x1p-24);
  EXPECT_EQ(from_bits<Float16>(0x0400), 0x1p-14);
  EXPECT_EQ(from_bits<Float16>(0xbc01), -1 - 0x1p-10);
  EXPECT_EQ(from_bits<Float16>(0x7bff), 65504.0);
}

}  // namespace
}  // namespace intarsia::test
