#include "ir/scalar.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "support/error.h"

namespace intarsia::ir {
namespace {

using enum ElementType;
using enum Scalar;
using testing::HasSubstr;
using testing::IsNan;
using testing::ThrowsMessage;

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

int64_t on_integers(Scalar function, ElementType type, int64_t a, int64_t b = 0, int64_t c = 0) {
  const ElementType result = describe(function).signature == Signature::Comparison ? Bool : type;
  return ScalarEvaluator(function, type, result)({.integer = a}, {.integer = b}, {.integer = c}).integer;
}

double on_reals(Scalar function, double a, double b = 0, double c = 0) {
  return ScalarEvaluator(function, F64, F64)({.real = a}, {.real = b}, {.real = c}).real;
}

Number convert(ElementType from, ElementType to, Number value, Scalar function = Cast) {
  return ScalarEvaluator(function, from, to)(value);
}

TEST(Scalar, IntegersWrap) {
  EXPECT_EQ(on_integers(Add, I8, 127, 1), -128);
  EXPECT_EQ(on_integers(Subtract, U8, 0, 1), 255);
  EXPECT_EQ(on_integers(Multiply, I16, 256, 128), -32768);
  EXPECT_EQ(on_integers(Multiply, U64, -1, -1), 1);
  EXPECT_EQ(on_integers(MultiplyAdd, I64, kMost, 2, 5), 3);
  EXPECT_EQ(on_integers(Negate, I64, kLeast), kLeast);
  EXPECT_EQ(on_integers(Abs, I8, -128), -128);
}

TEST(Scalar, IntegerDivisionRoundsTowardsZeroAndNeverTraps) {
  EXPECT_EQ(on_integers(Divide, I32, -7, 2), -3);
  EXPECT_EQ(on_integers(Divide, I32, 7, -2), -3);
  EXPECT_EQ(on_integers(Divide, I32, 7, 0), 0);
  EXPECT_EQ(on_integers(Divide, I64, kLeast, -1), kLeast);
}

TEST(Scalar, TheTopBitOfAnUnsignedIntegerIsNoSign) {
  EXPECT_EQ(on_integers(Divide, U64, -1, 2), kMost);
  EXPECT_EQ(on_integers(Less, U64, -1, 2), 0);
  EXPECT_EQ(on_integers(Min, U64, -1, 2), 2);
  EXPECT_EQ(on_integers(ShiftRight, U64, -1, 63), 1);
  EXPECT_EQ(convert(U64, F64, {.integer = -1}).real, 0x1p64);
}

TEST(Scalar, ShiftsCountModuloTheWidth) {
  EXPECT_EQ(on_integers(ShiftLeft, U8, 3, 9), 6);
  EXPECT_EQ(on_integers(ShiftLeft, I32, 1, -1), std::numeric_limits<int32_t>::min());
  EXPECT_EQ(on_integers(ShiftLeft, I64, -3, 64), -3);
  EXPECT_EQ(on_integers(ShiftRight, I8, -128, 15), -1);
}

TEST(Scalar, MinAndMaxPassNaNOnFromEitherSide) {
  for (const Scalar function : {Min, Max}) {
    EXPECT_THAT(on_reals(function, kNaN, 1), IsNan());
    EXPECT_THAT(on_reals(function, 1, kNaN), IsNan());
  }
  EXPECT_EQ(on_reals(Min, 1, -kInfinity), -kInfinity);
  EXPECT_EQ(on_reals(Max, 1, -kInfinity), 1);
}

TEST(Scalar, NoComparisonHoldsForNaN) {
  for (const Scalar function : {Equal, Less, LessEqual}) {
    EXPECT_EQ(ScalarEvaluator(function, F32, Bool)({.real = kNaN}, {.real = kNaN}).integer, 0);
  }
}

TEST(Scalar, Rounding) {
  EXPECT_EQ(on_reals(Round, 2.5), 2);
  EXPECT_EQ(on_reals(Round, -3.5), -4);
  EXPECT_EQ(on_reals(Floor, -0.5), -1);
  EXPECT_EQ(on_reals(Ceil, 0.25), 1);
  EXPECT_EQ(on_reals(MultiplyAdd, 1 + 0x1p-30, 1 - 0x1p-30, -1), -0x1p-60);
}

TEST(Scalar, ACastToIntegerTruncatesAndSaturates) {
  const std::vector<std::tuple<double, ElementType, int64_t>> cases{{-2.9, I32, -2},
                                                                    {2.9, U8, 2},
                                                                    {300, U8, 255},
                                                                    {-1, U8, 0},
                                                                    {-300, I8, -128},
                                                                    {0x1p63, I64, kMost},
                                                                    {-kInfinity, I64, kLeast},
                                                                    {kInfinity, U64, -1},
                                                                    {0x1p63, U64, kLeast},
                                                                    {kNaN, I32, 0},
                                                                    {0.5, Bool, 1},
                                                                    {kNaN, Bool, 1},
                                                                    {-0.0, Bool, 0}};
  for (const auto& [value, type, expected] : cases) {
    EXPECT_EQ(convert(F32, type, {.real = value}).integer, expected) << value << " to " << info(type).name;
  }
}

TEST(Scalar, OtherCastsWrapOrRoundOnce) {
  EXPECT_EQ(convert(I32, U8, {.integer = -2}).integer, 254);
  EXPECT_EQ(convert(U8, I8, {.integer = 200}).integer, -56);
  EXPECT_EQ(convert(I32, Bool, {.integer = 256}).integer, 1);
  EXPECT_EQ(convert(F64, F32, {.real = 0.1}).real, 0.1F);
  // By way of float64 this would be a tie, and round down.
  EXPECT_EQ(convert(I64, F32, {.integer = (int64_t{1} << 60) + (int64_t{1} << 36) + 1}).real,
            0x1p60 + 0x1p37);
}

TEST(Scalar, BitcastKeepsTheBits) {
  EXPECT_EQ(convert(F32, U32, {.real = -1}, Bitcast).integer, 0xbf800000);
  EXPECT_EQ(convert(I32, F32, {.integer = 0x40400000}, Bitcast).real, 3);
  EXPECT_EQ(convert(F64, I64, {.real = -0.0}, Bitcast).integer, kLeast);
  EXPECT_EQ(convert(I8, U8, {.integer = -1}, Bitcast).integer, 255);
}

TEST(Scalar, IdentitiesAreTheEndsOfTheType) {
  EXPECT_EQ(identity_of(Max, F32).real, -kInfinity);
  EXPECT_EQ(identity_of(Max, I8).integer, -128);
  EXPECT_EQ(identity_of(Min, U16).integer, 65535);
  EXPECT_EQ(identity_of(Min, Bool).integer, 1);
  EXPECT_EQ(identity_of(Max, Bool).integer, 0);
  EXPECT_EQ(identity_of(Multiply, I64).integer, 1);
}

TEST(Scalar, SymbolicMeaningsAgreeWithIntegerOnes) {
  const index::Variables variables{{"p", 9}, {"q", 4}, {"bit", 2}, {"other", 2}};
  const index::Exprs shape{9, 4, 2, 2};
  const std::vector<index::Exprs> operand_sets{{variables[0] - 4, variables[1] + 1, variables[2]},
                                               {variables[2], variables[3], variables[0]}};
  for (size_t id = 0; id < scalar_names().size(); ++id) {
    const ScalarFunction& row = describe(static_cast<Scalar>(id));
    if (!row.symbolic) continue;
    int answers = 0;
    for (index::Exprs operands : operand_sets) {
      // A condition is a bool, and a divisor is a size that is not 0.
      if (row.id == Select ? operands[0].range().low < 0 : row.id == Divide && operands[1].range().low < 1)
        continue;
      operands.resize(row.arity);
      const auto result = row.symbolic(operands);
      answers += result.has_value();
      for (int64_t k = 0; result && k < constant_value(product(shape)); ++k) {
        const index::Substitution at(variables, index::Exprs{k / 16, k / 4 % 4, k / 2 % 2, k % 2});
        std::vector<int64_t> in = constant_values(at(operands));
        in.resize(3);
        ASSERT_EQ(constant_value(at(*result)), on_integers(row.id, I64, in[0], in[1], in[2]))
            << row.name << " of " << testing::PrintToString(in);
      }
    }
    EXPECT_GT(answers, 0) << row.name;
  }
}

TEST(Scalar, ResultTypesFollowTheSignature) {
  EXPECT_EQ(result_type(Add, std::array{I8, I8}), I8);
  EXPECT_EQ(result_type(And, std::array{Bool, Bool}), Bool);
  EXPECT_EQ(result_type(Less, std::array{F32, F32}), Bool);
  EXPECT_EQ(result_type(Select, std::array{Bool, U8, U8}), U8);
  EXPECT_EQ(result_type(Cast, std::array{Bool}, F64), F64);
}

TEST(Scalar, WrongOperandsAreRefused) {
  const std::vector<std::tuple<Scalar, std::vector<ElementType>, std::string>> cases{
      {Add, {F32}, "add takes 2 operands, not 1"},
      {Add, {I32, F32}, "add got int32 where it needs float32"},
      {Add, {Bool, Bool}, "add does not take bool"},
      {Sqrt, {I32}, "sqrt does not take int32"},
      {And, {F32, F32}, "and does not take float32"},
      {Select, {U8, F32, F32}, "select got uint8 where it needs bool"},
      {Bitcast, {I16}, "bitcast needs numbers of one width"},
      {Bitcast, {Bool}, "bitcast needs numbers of one width"}};
  for (const auto& [function, operands, message] : cases) {
    EXPECT_THAT([&] { result_type(function, operands, U8); },
                ThrowsMessage<InvalidInput>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace intarsia::ir
