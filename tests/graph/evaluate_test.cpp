// The reference evaluator and KnownValues, against values worked out from each op's definition.

#include "graph/evaluate.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "graph/builder.h"
#include "graph/known.h"
#include "index/text.h"
#include "ir/text.h"

namespace intarsia::graph {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Reals = std::vector<double>;

Tensor tensor(std::vector<int64_t> shape, const Reals& values, ElementType type = ElementType::F32) {
  std::vector<ir::Number> numbers;
  for (const double value : values) numbers.push_back(ir::to_number(value, type));
  return to_tensor(type, std::move(shape), numbers);
}

Reals reals(const Tensor& elements) {
  Reals values;
  for (const ir::Number number : ir::to_numbers(elements)) {
    values.push_back(is_float(elements.type()) ? number.real : static_cast<double>(number.integer));
  }
  return values;
}

/// The elements of the value `%y`.
Reals run(const std::string& text, const std::vector<Tensor>& inputs = {}) {
  return reals(evaluate(ir::parse(text + R"( output %y {"y"})", dialect()), inputs).at(0));
}

/// What is known of the last value, as text.
std::string known_sizes(const std::string& text) {
  const Function graph = ir::parse(text, dialect());
  const auto sizes = KnownValues().sizes(graph.body.back());
  return sizes ? join(*sizes) : "unknown";
}

TEST(Evaluate, AProductWithAFreeSize) {
  const std::string text = R"(
    size n
    %a: f32[n, 3] = input {"a"}
    %b: f32[3, 2] = constant {1, 10, 2, 20, 3, 30}
    %y: f32[n, 2] = contract (i < n, j < 2, k < 3) %a[i, k], %b[k, j])";
  EXPECT_THAT(run(text, {tensor({2, 3}, {1, 2, 3, 4, 5, 6})}), ElementsAre(14, 140, 32, 320));
  EXPECT_THAT(run(text, {tensor({1, 3}, {0, 0, 1})}), ElementsAre(3, 30));
  EXPECT_THAT(run(text, {tensor({0, 3}, {})}), ElementsAre());
}

TEST(Evaluate, AWindowLeavesOutItsPadding) {
  const std::string data = "%x: f32[4] = constant {-1, -2, -3, -4} %w: f32[3] = constant {100, 10, 1} ";
  const std::string window = " (i < 4, k < 3) %x[i + k - 1 if i + k >= 1 and 4 >= i + k]";
  EXPECT_THAT(run(data + "%y: f32[4] = contract" + window + ", %w[k]"), ElementsAre(-12, -123, -234, -340));
  EXPECT_THAT(run(data + "%y: f32[4] = reduce.max" + window), ElementsAre(-1, -1, -2, -3));
}

TEST(Evaluate, AnEmptyReductionGivesTheIdentity) {
  const std::string x = R"(size n %x: f32[n] = input {"x"} )";
  EXPECT_THAT(run(x + "%y: f32 = reduce.multiply (k < n) %x[k]", {tensor({0}, {})}), ElementsAre(1));
  EXPECT_THAT(run(x + "%y: f32 = reduce.max (k < n) %x[k]", {tensor({0}, {})}),
              ElementsAre(-std::numeric_limits<double>::infinity()));
}

TEST(Evaluate, IntegerProductsWrap) {
  EXPECT_THAT(run("%x: i8[2] = constant {10, 11} %y: i8 = contract (k < 2) %x[k], %x[k]"), ElementsAre(-35));
}

TEST(Evaluate, FloatsAreComputedInFloat64) {
  EXPECT_THAT(run("%x: f32[2] = constant {16777216, 1} %y: f32 = reduce.add (k < 2) %x[k]"),
              ElementsAre(16777217));
}

TEST(Evaluate, AViewReadsItsFirstDefinedOperand) {
  EXPECT_THAT(run(R"(
    %x: i64[2, 3] = index (i < 2, j < 3) {i * 10 + j}
    %fill: i64 = constant {-1}
    %y: i64[8] = view (i < 8) %x[(i - 1) % 2, (i - 1) / 2 if i >= 1 and 6 >= i], %fill[])"),
              ElementsAre(-1, 0, 10, 1, 11, 2, 12, -1));
}

TEST(Evaluate, ConcatenationSkipsAnEmptyPiece) {
  Builder builder;
  const Value x = builder.input("x", {ElementType::F32, {2, builder.free_size("n")}});
  builder.output("y", builder.concat({x, builder.constant(tensor({2, 1}, {8, 9})), x}, 1));
  const Function graph = builder.finish();
  EXPECT_THAT(reals(evaluate(graph, std::array{tensor({2, 2}, {1, 2, 3, 4})})[0]),
              ElementsAre(1, 2, 8, 1, 2, 3, 4, 9, 3, 4));
  EXPECT_THAT(reals(evaluate(graph, std::array{tensor({2, 0}, {})})[0]), ElementsAre(8, 9));
}

TEST(Evaluate, AFreeSizeBroadcastsWhereItIsOne) {
  Builder builder;
  const Value a = builder.input("a", {ElementType::F32, {builder.free_size("n")}});
  const Value b = builder.input("b", {ElementType::F32, {builder.free_size("n")}});
  builder.output("y", builder.elementwise(Scalar::Subtract, {a, b}));
  const Function graph = builder.finish();
  const auto subtract = [&](const Reals& x, const Reals& y) {
    return reals(evaluate(graph, std::array{tensor({std::ssize(x)}, x), tensor({std::ssize(y)}, y)})[0]);
  };
  EXPECT_THAT(subtract({5, 7}, {1, 2}), ElementsAre(4, 5));
  EXPECT_THAT(subtract({5}, {1, 2}), ElementsAre(4, 3));
  EXPECT_THAT(subtract({5, 7}, {1}), ElementsAre(4, 6));
  EXPECT_THAT(subtract({5}, {}), ElementsAre());
  EXPECT_THAT([&] { subtract({5, 7}, {1, 2, 3}); },
              ThrowsMessage<InvalidInput>(HasSubstr("must be equal or 1")));
}

TEST(Evaluate, AGatherChecksItsIndices) {
  const auto gather = [](const Reals& indices) {
    return run(R"(
      %at: i64[2] = input {"at"}
      %x: f32[2, 3] = constant {1, 2, 3, 4, 5, 6}
      %y: f32[2, 2] = gather (i < 2, j < 2, k < 3) %x[i, k], %at[j] from "pick")",
               {tensor({2}, indices, ElementType::I64)});
  };
  EXPECT_THAT(gather({2, 0}), ElementsAre(3, 1, 6, 4));
  for (const double bad : {3, -1}) {
    EXPECT_THAT([&] { gather({0, bad}); },
                ThrowsMessage<InvalidInput>(HasSubstr(R"(out of range in node "pick")")));
  }
}

TEST(Evaluate, InputsMustFit) {
  const std::string text = R"(size n %y: f32[n, n, 1] = input {"x"})";
  EXPECT_THAT([&] { run(text); }, ThrowsMessage<InvalidInput>(HasSubstr("expected 1 inputs, got 0")));
  for (const Tensor& x : {tensor({1, 2, 1}, {0, 0}), tensor({1, 1, 2}, {0, 0}), tensor({1, 1}, {0}),
                          tensor({1, 1, 1}, {0}, ElementType::I32)}) {
    EXPECT_THAT([&] { run(text, {x}); }, ThrowsMessage<InvalidInput>(HasSubstr("expected f32[n, n, 1]")));
  }
}

TEST(Evaluate, AMapMayNotLeaveItsOperand) {
  EXPECT_THAT([] { run("%x: f32[2] = constant {1, 2} %y: f32[2] = view (i < 2) %x[i + 1]"); },
              ThrowsMessage<InternalError>(HasSubstr("a map leaves its operand")));
}

TEST(KnownValues, FoldsConstantsButNotInputsOrLargeBroadcasts) {
  const Function graph = ir::parse(R"(
    %0: f32[2] = constant {4, 9}
    %1: f32[2] = input {"x"}
    %2: f32[2] = elementwise.sqrt (i < 2) %0[1 - i]
    %3: f32[2] = elementwise.add (i < 2) %1[i], %2[i]
    %4: f32[1000000] = view (i < 1000000) %0[0])",
                                   dialect());
  KnownValues known;
  EXPECT_FALSE(known.tensor(graph.body[3]));
  EXPECT_THAT(reals(known.tensor(graph.body[2]).value()), ElementsAre(3, 2));
  EXPECT_FALSE(known.tensor(graph.body[4]));
}

TEST(KnownValues, ShapeArithmeticBecomesExpressions) {
  const std::string shape = R"(
    size n
    %shape: i64[3] = index (i < 3) {select(i - 1, i * 4, n)}
    %two: i64 = constant {2} )";
  EXPECT_EQ(known_sizes(shape + "%y: i64[3] = view (i < 3) %shape[2 - i]"), "8, 4, n");
  EXPECT_EQ(known_sizes(shape + "%y: i64 = reduce.multiply (k < 3) %shape[k]"), "n * 32");
  EXPECT_EQ(known_sizes(shape + "%y: i64 = reduce.min (k < 3) %shape[k]"), "min(n, 4)");
  EXPECT_EQ(known_sizes(shape + "%y: i64 = gather (k < 3) %shape[k], %two[]"), "8");
  EXPECT_EQ(known_sizes(shape + "%y: i64[3] = elementwise.divide (i < 3) %shape[i], %two[]"), "n / 2, 2, 4");
  EXPECT_EQ(known_sizes(shape + "%y: i64[2] = view (i < 2) %shape[i - 1 if i >= 1], %two[]"), "2, n");
  EXPECT_EQ(known_sizes(shape + "%y: i8[3] = elementwise.cast (i < 3) %shape[i]"), "unknown");
}

TEST(KnownValues, SentinelsOnlyMeetChoices) {
  const std::string operands = "size n %n: i64 = index {n} %end: i64 = constant {9223372036854775807} ";
  EXPECT_EQ(known_sizes(operands + "%y: i64 = elementwise.min %n[], %end[]"), "n");
  EXPECT_EQ(known_sizes(operands + "%y: i64 = elementwise.add %n[], %end[]"), "unknown");
}

}  // namespace
}  // namespace intarsia::graph
