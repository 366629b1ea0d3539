// The rewriter, and the passes that both IRs share.

#include "ir/clean.h"

#include <gtest/gtest.h>

#include "graph/builder.h"
#include "ir/rewriter.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "kernel/ops.h"

namespace intarsia::ir {
namespace {

using Pass = Function (*)(const Function&);

void expect_pass(Pass pass, const Dialect& dialect, std::string_view before, std::string_view after) {
  const Function input = parse(before, dialect);
  const Function output = pass(input);
  verify(output, dialect);
  EXPECT_EQ(to_string(output), to_string(parse(after, dialect)));
  EXPECT_EQ(to_string(pass(output)), to_string(output)) << "one run is enough";
}

void expect_unchanged(Pass pass, const Dialect& dialect, std::string_view text) {
  expect_pass(pass, dialect, text, text);
}

TEST(DeadCode, RemovesChainsAndKeepsInputsAndRequirements) {
  expect_pass(eliminate_dead_code, graph::dialect(), R"(
    size n
    require n >= 1 "empty" (n)
    %x: f32[n] = input {"x"}
    %unused: f32 = input {"unused"}
    %a: f32[n] = elementwise.exp (i < n) %x[i]
    %b: f32[n] = elementwise.log (i < n) %a[i]
    %c: f32[n] = elementwise.abs (i < n) %x[i] from "kept"
    output %c {"y"})",
              R"(
    size n
    require n >= 1 "empty" (n)
    %x: f32[n] = input {"x"}
    %unused: f32 = input {"unused"}
    %c: f32[n] = elementwise.abs (i < n) %x[i] from "kept"
    output %c {"y"})");
}

TEST(DeadCode, RemovesEmptiedRegionsWithTheirConditions) {
  expect_pass(eliminate_dead_code, kernel::dialect(), R"(
    %out: f32[8] = buffer.output {"A"}
    %one: f32 = constant {1}
    for.serial (i < 8) {
      %early: bool = test {3 >= i}
      if %early { for.serial (j < 8) { %a: f32 = load.scalar %out[j] } }
      %late: bool = test {i >= 6}
      if %late { %b: f32 = apply.abs %one } else { store.scalar %out[i], %one }
    })",
              R"(
    %out: f32[8] = buffer.output {"A"}
    %one: f32 = constant {1}
    for.serial (i < 8) {
      %late: bool = test {i >= 6}
      if %late {} else { store.scalar %out[i], %one }
    })");
}

TEST(DeadCode, KeepsACheckThatMayFail) {
  expect_unchanged(eliminate_dead_code, kernel::dialect(), R"(
    %in: i64[8] = buffer.input {"A"}
    for.serial (i < 8) {
      %a: i64 = load.scalar %in[i]
      bind (at < 4) %a {"out of range"}
    })");
}

TEST(CommonOps, MergesWholeChains) {
  expect_pass(eliminate_common_ops, graph::dialect(), R"(
    %x: f32[4] = input {"x"}
    %two: f32 = constant {2}
    %deux: f32 = constant {2}
    %a: f32[4] = elementwise.add (i < 4) %x[i], %two[]
    %b: f32[4] = elementwise.add (i < 4) %x[i], %deux[]
    output %a {"y"}
    output %b {"z"})",
              R"(
    %x: f32[4] = input {"x"}
    %two: f32 = constant {2}
    %a: f32[4] = elementwise.add (i < 4) %x[i], %two[]
    output %a {"y"}
    output %a {"z"})");
}

TEST(CommonOps, KeepsApartWhatDiffersInOnePart) {
  expect_unchanged(eliminate_common_ops, graph::dialect(), R"(
    %0: f32[4, 4] = input {"x"}
    %1: f32[4, 4] = input {"x"}
    %2: f32 = constant {0}
    %3: f32 = constant {-0}
    %4: i32 = constant {0}
    %5: f32[1] = constant {0}
    %6: f32[4] = reduce.add (i < 4, k < 4) %0[i, k]
    %7: f32[4] = reduce.max (i < 4, k < 4) %0[i, k]
    %8: f32[4] = reduce.add (i < 4, k < 4) %1[i, k]
    %9: f32[4] = reduce.add (i < 4, k < 4) %0[k, i]
    %10: f32[4] = reduce.add (i < 4, k < 4) %0[i, k if i >= k]
    %11: f32[4] = reduce.add (i < 4, k < 2) %0[i, 0]
    %12: f32[4] = reduce.add (i < 4, k < 3) %0[i, 0]
    %13: i64 = index {1}
    %14: i64 = index {2})");
}

TEST(CommonOps, MergesWeightsOnlyIfTheyShareMemory) {
  const auto weights = [] { return to_tensor(ElementType::F32, {100}, std::vector<Number>(100)); };
  const Tensor shared = weights();
  Builder builder;
  for (const Tensor& tensor : {shared, weights(), shared}) builder.constant(tensor);
  EXPECT_EQ(eliminate_common_ops(builder.finish()).body.size(), 2);
}

TEST(CommonOps, MergesLoadsOnlyFromInputs) {
  expect_pass(eliminate_common_ops, kernel::dialect(), R"(
    %in: f32 = buffer.input {""}
    %out: f32 = buffer.output {""}
    %a: f32 = load.scalar %in[]
    %b: f32 = load.scalar %out[]
    store.scalar %out[], %a
    %c: f32 = load.scalar %in[]
    %d: f32 = load.scalar %out[]
    store.scalar %out[], %c)",
              R"(
    %in: f32 = buffer.input {""}
    %out: f32 = buffer.output {""}
    %a: f32 = load.scalar %in[]
    %b: f32 = load.scalar %out[]
    store.scalar %out[], %a
    %d: f32 = load.scalar %out[]
    store.scalar %out[], %a)");
}

TEST(CommonOps, ReusesOnlyFromEnclosingBlocks) {
  expect_pass(eliminate_common_ops, kernel::dialect(), R"(
    %yes: bool = constant {1}
    if %yes { %a: bool = constant {1}  %b: i64 = index {5} } else { %c: i64 = index {5} }
    %d: i64 = index {5})",
              R"(
    %yes: bool = constant {1}
    if %yes { %b: i64 = index {5} } else { %c: i64 = index {5} }
    %d: i64 = index {5})");
}

TEST(Rewriter, SubstitutesInTypesAxesMapsAndPayloads) {
  const Function graph = parse(R"(
    size n
    %x: i64[n] = index (i < n) {n - i}
    %y: i64[n] = reduce.add (i < n, k < 2) %x[i + k if n >= i + k + 1])",
                               graph::dialect());
  Builder builder;
  Rewriter rewriter(builder, &Rewriter::copy);
  rewriter.substitution() = graph.bind_sizes([](const Size&) { return 5; });
  rewriter.rewrite(graph.body);
  const Function sized = builder.finish();
  verify(sized, graph::dialect());
  EXPECT_EQ(to_string(sized),
            "%0: i64[5] = index (i < 5) {-i + 5}\n"
            "%1: i64[5] = reduce.add (i < 5, k < 2) %0[i + k if 4 >= i + k]\n");
}

TEST(Function, ReleasesALongChainWithoutRecursion) {
  const auto chain = [] {
    graph::Builder builder;
    Value x = builder.input("x", {});
    for (int k = 0; k < 200'000; ++k) x = builder.elementwise(Scalar::Negate, {x});
    return builder.finish();
  };
  std::weak_ptr<const Op> first = chain().body.front();
  EXPECT_TRUE(first.expired());

  // This is how a pipeline drops the input of each pass.
  Function graph = chain();
  first = graph.body.front();
  graph = Function();
  EXPECT_TRUE(first.expired());
}

}  // namespace
}  // namespace intarsia::ir
