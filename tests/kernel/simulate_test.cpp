#include "kernel/simulate.h"

#include <gmock/gmock.h>

#include "common/tensors.h"
#include "ir/text.h"

namespace intarsia::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Runs `body` on `%x`, which holds 10, 20, 30, and on `%y`, which holds three zeros. Returns `%y`.
std::vector<int64_t> run(const std::string& body) {
  const ir::Function kernel = ir::parse(R"(
      size n
      %x: i64[n] = buffer.input {"A"}
      %y: i64[n] = buffer.output {"A"}
      %zero: i64 = constant {0}
      %never: bool = test {0 >= n}
      %masked: i64 = load.scalar %x[0], %never
  )" + body,
                                        kernel::dialect());
  const Tensors arguments{vector_of<int64_t>(ElementType::I64, {10, 20, 30}),
                          vector_of<int64_t>(ElementType::I64, {0, 0, 0})};
  kernel::simulate(kernel, arguments, std::array<int64_t, 1>{3});
  const std::span<int64_t> y = arguments[1].elements<int64_t>();
  return {y.begin(), y.end()};
}

template <class E = InternalError>
void expect_error(const std::string& body, const std::string& message) {
  EXPECT_THAT([&] { run(body); }, testing::ThrowsMessage<E>(HasSubstr(message))) << body;
}

TEST(Simulator, RunsLoopsAndBranches) {
  EXPECT_THAT(run(R"(
      for.parallel (i < n) {
        let (j < n) {n - 1 - i}
        %v: i64 = load.scalar %x[j]
        %late: bool = test {i >= 1}
        if %late {
          store.scalar %y[i], %v
        } else {
          %w: i64 = apply.negate %v
          store.scalar %y[i], %w
        }
      })"),
              ElementsAre(-30, 20, 10));
}

TEST(Simulator, ShufflesThroughTwoVectors) {
  EXPECT_THAT(run(R"(
      %a: i64[2] = load.contiguous (l < 2) %x[l + 1]
      %b: i64[2] = index (l < 2) {l + 7}
      %c: i64[3] = shuffle %a, %b {3, 1, 0}
      store.contiguous (l < 3) %y[l], %c)"),
              ElementsAre(8, 30, 20));
}

TEST(Simulator, LetsTheLastLaneOfAScatterWin) {
  EXPECT_THAT(run(R"(
      %v: i64[3] = load.contiguous (l < 3) %x[l]
      store.gather (l < 3) %y[l / 2], %v)"),
              ElementsAre(20, 30, 0));
}

TEST(Simulator, RoundsEachFloat32Op) {
  EXPECT_THAT(run(R"(
      %large: f32 = constant {16777216}
      %one: f32 = constant {1}
      %sum: f32 = apply.add %large, %one
      %v: i64 = apply.cast %sum
      store.scalar %y[0], %v)"),
              ElementsAre(16777216, 0, 0));
}

TEST(Simulator, RefusesAnAccessOutsideABuffer) {
  expect_error("%v: i64 = load.scalar %x[n]", "subscript 3 is outside [0, 3)");
  expect_error("store.scalar %y[-1], %zero", "subscript -1 is outside [0, 3)");
  expect_error("%v: i64[4] = load.contiguous (l < 4) %x[l]", "subscript 3 is outside [0, 3)");
}

TEST(Simulator, ChecksEachAxisAndNotOnlyTheOffset) {
  expect_error(R"(
      %t: i64[2, 2] = buffer.local {"AB"}
      store.scalar %t[0, 2], %zero)",
               "subscript 2 is outside [0, 2)");
}

TEST(Simulator, QuotesTheOpThatFailed) { expect_error("%v: i64 = load.scalar %x[n]", "load.scalar %0[n]"); }

TEST(Simulator, LetsMaskedLanesLieOutside) {
  EXPECT_THAT(run(R"(
      %inside: bool[4] = test (l < 4) {n >= l + 2}
      %v: i64[4] = load.contiguous (l < 4) %x[l + 1], %inside
      store.contiguous (l < 4) %y[l], %v, %inside)"),
              ElementsAre(20, 30, 0));
}

TEST(Simulator, RefusesToStoreAnUnspecifiedValue) {
  const std::string message = "an unspecified value is stored";
  expect_error("store.scalar %y[0], %masked", message);
  expect_error(R"(
      %v: i64 = apply.multiply %masked, %zero
      store.scalar %y[0], %v)",
               message);
  expect_error(R"(
      %t: i64[1] = buffer.local {"A"}
      store.scalar %t[0], %masked
      %v: i64 = load.scalar %t[0]
      store.scalar %y[0], %v)",
               message);
}

TEST(Simulator, StartsALocalBufferUnspecifiedInEachIteration) {
  expect_error(R"(
      for.serial (i < 2) {
        %t: i64[1] = buffer.local {"A"}
        %first: bool = test {0 >= i}
        store.scalar %t[0], %zero, %first
        %v: i64 = load.scalar %t[0]
        store.scalar %y[i], %v
      })",
               "an unspecified value is stored");
}

TEST(Simulator, RefusesToLetAnUnspecifiedValueDecide) {
  for (const std::string use : {"if %unknown { }", "store.scalar %y[0], %zero, %unknown",
                                R"(bind (k < n) %masked {"out of range"})"}) {
    expect_error("%unknown: bool = apply.less %masked, %zero\n" + use, "an unspecified value decides");
  }
}

TEST(Simulator, LetsASelectDropAnUnspecifiedValue) {
  EXPECT_THAT(run(R"(
      %last: i64 = load.scalar %x[2]
      %v: i64 = apply.select %never, %masked, %last
      store.scalar %y[0], %v)"),
              ElementsAre(30, 0, 0));
}

TEST(Simulator, BlamesTheInputForAFailedBind) {
  for (const std::string value : {"-1", "n"}) {
    expect_error<InvalidInput>("%v: i64 = index {" + value + R"(} bind (k < n) %v {"no such row"})",
                               "no such row");
  }
}

TEST(Simulator, BindsEachLaneAndGivesMaskedOnesZero) {
  EXPECT_THAT(run(R"(
      %positions: i64[3] = index (l < 3) {l + 1}
      %inside: bool[3] = test (l < 3) {1 >= l}
      bind (k < n) %positions, %inside {"no such row"}
      %v: i64[3] = load.gather (l < 3) %x[k]
      store.contiguous (l < 3) %y[l], %v)"),
              ElementsAre(20, 30, 10));
}

TEST(Simulator, BlamesTheKernelForALetOutOfRange) { expect_error("let (k < n) {n}", "out of range"); }

TEST(Simulator, RefusesArgumentsThatDoNotFit) {
  const ir::Function kernel = ir::parse(R"(size n %x: f32[n] = buffer.input {"A"})", kernel::dialect());
  const auto expect_refusal = [&](const Tensors& arguments, const std::vector<int64_t>& sizes,
                                  const char* message) {
    EXPECT_THAT([&] { kernel::simulate(kernel, arguments, sizes); },
                testing::ThrowsMessage<InternalError>(HasSubstr(message)));
  };
  expect_refusal({}, {2}, "an argument is missing");
  expect_refusal({poisoned(ElementType::F32, {3})}, {2}, "does not fit");
  expect_refusal({poisoned(ElementType::I32, {2})}, {2}, "does not fit");
  expect_refusal({poisoned(ElementType::F32, {2})}, {}, "takes 1 sizes");
}

}  // namespace
}  // namespace intarsia::test
