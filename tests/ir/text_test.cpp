#include "ir/text.h"
#include "intarsia/error.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "graph/builder.h"
#include "kernel/ops.h"

namespace intarsia::ir {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// `text` starts with a line break, so that its lines align in the source.
void expect_round_trip(std::string_view text, const Dialect& dialect) {
  EXPECT_EQ("\n" + to_string(parse(text, dialect)), text);
}

TEST(Text, KeepsEveryGraphOp) {
  expect_round_trip(R"(
size n "batch"
size m = n + 1
require n - 2 >= 0 "too short" (n, m)
%0: f32[n, 3] = input {"x"}
%1: f32 = constant {-0.5}
%2: f32[m, 3] = view (i < m, j < 3) %0[i - 1, j if i >= 1 and n >= i], %1[] from "pad"
%3: f32[n, 6] = concat (i < n, j < 6) %0[i, j if 2 >= j], %0[i, j - 3 if j >= 3]
%4: f32[n, 6] = elementwise.max (i < n, j < 6) %3[i, (j % 2) * 3 + j / 2], %1[] from "shuffle", "clip"
%5: f32[n, m] = contract (i < n, j < m, k < 3) %0[i, k], %2[j, k]
%6: f32[n] = reduce.min (i < n, k < m) %5[i, k]
%7: i64[2] = index (i < 2) {i * 2}
%8: f32[n, 2] = gather (i < n, j < 2, at < 6) %4[i, at], %7[j]
output %6 {"y"}
output %8 {"z"}
)",
                    graph::dialect());
}

TEST(Text, KeepsEveryKernelOp) {
  expect_round_trip(R"(
size n
%0: f32[n] = buffer.input {"A"}
%1: i64[2, 58] = buffer.input {"BA16b"}
%2: f32[n] = buffer.output {"A"}
for.parallel (t < (n + 3) / 4) {
  %3: f32 = buffer.local {""}
  %4: i64 = load.scalar %1[t % 2, 0]
  bind (at < n) %4 {"out of range"}
  let (half < 2) {t % 2}
  %5: bool = test {half >= 1}
  if %5 {
    %6: f32 = load.broadcast %0[at]
    %7: f32[4] = broadcast %6
    %8: bool[4] = test (lane < 4) {n >= t * 4 + lane + 1}
    %9: f32[4] = load.contiguous (lane < 4) %0[t * 4 + lane], %8
    %10: f32[4] = shuffle %7, %9 {0, 7, 2, 5}
    store.contiguous (lane < 4) %2[t * 4 + lane], %10, %8
  } else {
    %11: i64 = index {t}
    %12: f32 = apply.cast %11
    store.scalar %3[], %12
  }
  if %5 {
  }
}
)",
                    kernel::dialect());
}

TEST(Text, KeepsExtremeConstants) {
  expect_round_trip(R"(
%0: f32[6] = constant {inf, -inf, nan, -0, 1e-45, 3.4028235e+38}
%1: f64[2] = constant {0.1, 5e-324}
%2: i64[2] = constant {-9223372036854775808, 9223372036854775807}
%3: u8[1, 2] = constant {0, 255}
%4: bool[2] = constant {0, 1}
%5: i32[0, 3] = constant {}
)",
                    graph::dialect());
}

TEST(Text, AValueAfterASizesDefinitionIsNoRemainder) {
  expect_round_trip(R"(
size n
size m = n % 4
%0: f32[m] = input {"x"}
)",
                    graph::dialect());
}

TEST(Text, KeepsAnyCharactersInNames) {
  const std::string name = "a \"b\" \\ # {\n\t\xc3\xa9";
  graph::Builder builder;
  builder.set_origins({name});
  builder.input(name, {ElementType::F32, {builder.free_size(name)}});
  const Function read = parse(to_string(builder.finish()), graph::dialect());
  EXPECT_EQ(read.sizes.at(0).label, name);
  EXPECT_EQ(read.body.at(0)->get<std::string>(), name);
  EXPECT_EQ(read.body.at(0)->origins, std::vector{name});
}

TEST(Text, NumbersTheValuesAndDropsComments) {
  const Function read = parse(R"(%x: float32 = input {"x"}  # A comment.
                                 output %x {"y"})",
                              graph::dialect());
  EXPECT_EQ(to_string(read), "%0: f32 = input {\"x\"}\noutput %0 {\"y\"}\n");
}

TEST(Text, ElidesWeights) {
  Builder builder;
  builder.constant(to_tensor(ElementType::F32, {65}, std::vector<Number>(65)));
  const std::string text = to_string(builder.finish());
  EXPECT_EQ(text, "%0: f32[65] = constant {...}\n");
  EXPECT_THROW(parse(text, graph::dialect()), InvalidInput);
}

TEST(Text, RefusesWhatBreaksTheGrammar) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"(%0: f31 = input {"x"})", "line 1: unknown element type"},
      {"\n\n%0: f32 = load.scalar", "line 3: unknown op 'load'"},
      {"%0: f32 = elementwise.cube", "unknown variant of elementwise"},
      {"%0: f32 = elementwise", "expected '.'"},
      {R"(output %0 {"y"})", "unknown value"},
      {R"(%0: f32[n] = input {"x"})", "unknown variable 'n'"},
      {R"(%0: f32 input {"x"})", "expected '='"},
      {"%0: f32 = input", "expected '{'"},
      {R"(%0: f32 = input {"x})", "expected a closing quote"},
      {R"(%0: f32 = input {"\zz"})", "bad escape"},
      {"%0: f32[2] = constant {1}", "the elements do not fill the type"},
      {"%0: i32 = constant {1.5}", "expected ','"},
      {"%0: i64[2] = index (i 2) {i}", "expected '<'"},
      {R"(size n require n "why" ())", "expected '>='"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT([&] { parse(text, graph::dialect()); }, ThrowsMessage<InvalidInput>(HasSubstr(message)))
        << text;
  }
  EXPECT_THROW(parse("for.serial (i < 2) {", kernel::dialect()), InvalidInput);
}

}  // namespace
}  // namespace intarsia::ir
