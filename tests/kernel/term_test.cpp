// The integer functions of the tile language against plain C++. Each has up to three implementations: on
// constants, on index expressions and on values.

#include "kernel/tile/term.h"

#include "common/tensors.h"
#include "kernel/simulate.h"

namespace intarsia::kernel {
namespace {

using enum ElementType;

/// What the second operand may be.
enum class Domain : uint8_t { Any, Nonzero, Positive, Natural };

struct Reference {
  std::string name;
  int arity;
  Domain domain;
  int64_t (*formula)(int64_t x, int64_t y);

  bool takes(int64_t y) const {
    if (domain == Domain::Positive || domain == Domain::Natural) return y >= (domain == Domain::Positive);
    return domain == Domain::Any || y != 0;
  }
};

#define FORMULA(...) [](int64_t x, [[maybe_unused]] int64_t y) -> int64_t { return __VA_ARGS__; }

int64_t rounded_down(int64_t x, int64_t y) { return x / y - (x % y != 0 && (x < 0) != (y < 0)); }

const std::vector<Reference> kReferences{
    {"add", 2, Domain::Any, FORMULA(x + y)},
    {"sub", 2, Domain::Any, FORMULA(x - y)},
    {"mul", 2, Domain::Any, FORMULA(x * y)},
    {"floordiv", 2, Domain::Nonzero, rounded_down},
    {"mod", 2, Domain::Nonzero, FORMULA(x - (rounded_down(x, y) * y))},
    {"truncdiv", 2, Domain::Nonzero, FORMULA(x / y)},
    {"truncmod", 2, Domain::Nonzero, FORMULA(x % y)},
    {"ceildiv", 2, Domain::Positive, FORMULA(-rounded_down(-x, y))},
    {"min", 2, Domain::Any, FORMULA(std::min(x, y))},
    {"max", 2, Domain::Any, FORMULA(std::max(x, y))},
    {"lt", 2, Domain::Any, FORMULA(x < y)},
    {"le", 2, Domain::Any, FORMULA(x <= y)},
    {"gt", 2, Domain::Any, FORMULA(x > y)},
    {"ge", 2, Domain::Any, FORMULA(x >= y)},
    {"eq", 2, Domain::Any, FORMULA(x == y)},
    {"ne", 2, Domain::Any, FORMULA(x != y)},
    {"and", 2, Domain::Any, FORMULA(x & y)},
    {"or", 2, Domain::Any, FORMULA(x | y)},
    {"xor", 2, Domain::Any, FORMULA(x ^ y)},
    {"shl", 2, Domain::Natural, FORMULA(x << y)},
    {"shr", 2, Domain::Natural, FORMULA(x >> y)},
    {"neg", 1, Domain::Any, FORMULA(-x)},
    {"abs", 1, Domain::Any, FORMULA(std::abs(x))},
    {"not", 1, Domain::Any, FORMULA(x == 0)},
    {"invert", 1, Domain::Any, FORMULA(~x)},
};

constexpr int64_t kReach = 9;

/// Runs `function` on each `x` in [-kReach, kReach], and on each `y` in [low, high]. They are indices, or
/// values of the given types.
void expect_formula(const Reference& function, std::optional<ElementType> x_type,
                    std::optional<ElementType> y_type, int64_t low, int64_t high) {
  const Exprs shape{2 * kReach + 1, high - low + 1};
  Builder builder;
  const Value results = builder.buffer(Memory::Output, {I64, shape});
  const auto term = [&](const Expr& index, std::optional<ElementType> type) {
    return type ? Term(to_value(builder, index, *type)) : Term(index);
  };
  builder.loop(Loop::Serial, "i", shape[0], [&](const Expr& i) {
    builder.loop(Loop::Serial, "j", shape[1], [&](const Expr& j) {
      std::vector operands{term(i - kReach, x_type), term(j + low, y_type)};
      operands.resize(function.arity);
      builder.store({results, {i, j}}, to_value(builder, compute(builder, function.name, operands), I64));
    });
  });
  const Tensor output(I64, constant_values(shape));
  simulate(builder.finish(), std::array{output}, {});
  auto actual = output.elements<int64_t>().begin();
  for (int64_t x = -kReach; x <= kReach; ++x) {
    for (int64_t y = low; y <= high; ++y, ++actual) {
      if (!function.takes(y)) continue;
      ASSERT_EQ(*actual, function.formula(x, y)) << fmt::format("at {}, {}", x, y);
    }
  }
}

using IntegerFunction = testing::TestWithParam<Reference>;

TEST_P(IntegerFunction, IsRightOnIndices) {
  expect_formula(GetParam(), {}, {}, -kReach, kReach);
  expect_formula(GetParam(), {}, {}, 1, kReach);
}

TEST_P(IntegerFunction, IsRightWithAConstant) {
  for (int64_t y = -kReach; y <= kReach; ++y) {
    expect_formula(GetParam(), {}, {}, y, y);
    expect_formula(GetParam(), I32, {}, y, y);
  }
}

TEST_P(IntegerFunction, IsRightOnValuesOfMixedWidths) {
  for (const auto& [x, y] : {std::pair(I32, I32), {I8, I8}, {I16, I64}, {I64, I8}})
    expect_formula(GetParam(), x, y, -kReach, kReach);
  expect_formula(GetParam(), I8, U8, 0, kReach);
}

TEST_P(IntegerFunction, IsRightOnConstants) {
  const Reference& function = GetParam();
  Builder builder;
  for (int64_t x = -kReach; x <= kReach; ++x) {
    for (int64_t y = -kReach; y <= kReach; ++y) {
      if (!function.takes(y)) continue;
      std::vector<Term> operands{Expr(x), Expr(y)};
      operands.resize(function.arity);
      ASSERT_EQ(to_index(builder, compute(builder, function.name, operands)).as_constant(),
                function.formula(x, y))
          << fmt::format("at {}, {}", x, y);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, IntegerFunction, testing::ValuesIn(kReferences),
                         [](const auto& test) { return test.param.name; });

TEST(Compute, WidensNarrowTypesAndPrefersFloatsThenWidthThenUnsigned) {
  Builder builder;
  for (const auto& [a, b, result] :
       {std::array{U8, U8, I32}, {I32, U32, U32}, {U32, I64, I64}, {I64, F16, F32}})
    EXPECT_EQ(type_of(compute(builder, "add", {builder.scalar(a, 1), builder.scalar(b, 1)})), result);
}

TEST(Compute, RefusesAnUnknownFunctionAndAWrongNumberOfOperands) {
  Builder builder;
  EXPECT_THROW(compute(builder, "gamma", {1.0}), InvalidInput);
  EXPECT_THROW(compute(builder, "add", {1.0}), InvalidInput);
}

}  // namespace
}  // namespace intarsia::kernel
