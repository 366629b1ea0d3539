// Each rule of the verifier, by an op that breaks it.

#include "ir/verify.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "graph/ops.h"
#include "intarsia/error.h"
#include "ir/text.h"
#include "kernel/ops.h"

namespace intarsia::ir {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct Broken {
  std::string text, rule;
};

constexpr std::string_view kTensors = R"(
size n
%x: f32[4] = input {"x"}
%ints: i32[4] = input {"ints"}
%at: i64[4] = input {"at"}
%zero: f32 = constant {0}
)";

constexpr std::string_view kBuffers = R"(
size n
%in: f32[16] = buffer.input {"A"}
%out: f32[16] = buffer.output {"A"}
%one: f32 = constant {1}
%at: i64 = constant {1}
%yes: bool = constant {1}
%ones: f32[4] = broadcast %one
)";

template <class Thrown = InternalError>
void expect_refused(const Dialect& dialect, std::string_view prelude, const std::vector<Broken>& cases) {
  for (const auto& [text, rule] : cases) {
    EXPECT_THAT([&] { parse(std::string(prelude) + text, dialect); }, ThrowsMessage<Thrown>(HasSubstr(rule)))
        << text;
  }
}

/// Verifies a graph of `ops`, which no builder has checked.
void expect_refused(const std::vector<Op>& ops, const std::string& rule) {
  Function function = parse(kTensors, graph::dialect());
  for (const Op& op : ops) function.body.push_back(std::make_shared<const Op>(op));
  EXPECT_THAT([&] { verify(function, graph::dialect()); }, ThrowsMessage<InternalError>(HasSubstr(rule)));
}

TEST(Verify, QuotesTheOpAndTheRule) {
  expect_refused(graph::dialect(), kTensors,
                 {{"%bad: f32[3] = view (i < 4) %x[i]",
                   "'%4: f32[3] = view (i < 4) %0[i]': the first axes are the result's"}});
}

TEST(Verify, Scopes) {
  expect_refused(
      kernel::dialect(), kBuffers,
      {{"for.serial (i < 4) { %a: f32 = constant {2} } store.scalar %out[0], %a",
        "not defined before its use"},
       {"if %yes { %a: f32 = constant {2} } else { store.scalar %out[0], %a }", "not defined before its use"},
       {"for.serial (i < 4) {} store.scalar %out[i], %one", "i < 4 is not in scope"},
       {"if %yes { let (i < 4) {1} } store.scalar %out[i], %one", "i < 4 is not in scope"},
       {"%a: i64[4] = index (lane < 4) {lane} %b: i64 = index {lane}", "lane < 4 is not in scope"},
       {"for.serial (i < 4) { for.serial (i < 5) {} }", "i is already in scope"},
       {"let (i < 4) {1} let (i < 4) {2}", "i is already in scope"},
       {"for.serial (n < 4) {}", "n is already in scope"}});
  expect_refused(graph::dialect(), "", {{"size n size n", "n is already in scope"}});
}

TEST(Verify, SizesAndRequirementsUseOnlyEarlierSizes) {
  const Variable n = Variable::size("n");
  Function function;
  function.requirements.push_back({n - 1, "empty", {}});
  const auto run = [&] { verify(function, graph::dialect()); };
  EXPECT_THAT(run, ThrowsMessage<InternalError>(HasSubstr("is not in scope")));
  function.sizes = {{Variable::size("m"), n + 1}, {n}};
  EXPECT_THAT(run, ThrowsMessage<InternalError>(HasSubstr("is not in scope")));
  std::swap(function.sizes[0], function.sizes[1]);
  EXPECT_NO_THROW(run());
}

TEST(Verify, StructureThatTextCannotExpress) {
  expect_refused({{.def = &kernel::kBroadcast}}, "broadcast belongs to another IR");
  expect_refused({{.def = &graph::kInput, .payload = "x", .regions = {Block{}}}}, "input has 0 regions");
  expect_refused({{.def = &graph::kInput}}, "the payload is of the wrong kind");
  expect_refused({{.def = &kConstant, .payload = to_tensor(ElementType::I8, {1}, std::vector<Number>(1))}},
                 "a constant has the type of its elements");

  Function function = parse(kTensors, graph::dialect());
  const Variable i("i", 4);
  function.body.push_back(std::make_shared<const Op>(
      Op{.def = &graph::kView, .operands = {{function.body[0], IndexMap::identity({i})}}}));
  EXPECT_THAT([&] { verify(function, graph::dialect()); },
              ThrowsMessage<InternalError>(HasSubstr("a map's domain is its op's axes")));
}

TEST(Verify, GraphOps) {
  expect_refused(
      graph::dialect(), kTensors,
      {{"%a: f32[4] = view (i < 4) %x[i, 0]", "a map has a result for each axis of its operand"},
       {"%a: f32[4] = index (i < 4) {i}", "an index is int32 or int64 over its axes"},
       {R"(output %x, %x {"y"})", "an output is one whole value"},
       {"%a: f32[4] = view (i < 4, j < 2) %x[i]", "wrong number of axes"},
       {"%a: f32[4] = view (i < 4)", "an operand is missing"},
       {"%a: f32[4] = view (i < 4) %x", "each operand has a map"},
       {"%a: f32[5] = view (i < 5) %x[i if 3 >= i]", "a map must be defined everywhere"},
       {"%a: f32[5] = elementwise.abs (i < 5) %x[i if 3 >= i]", "a map must be defined everywhere"},
       {"%a: f32[4] = concat (i < 4) %zero[]", "the pieces have the result's rank"},
       {"%a: f32[4] = concat (i < 4) %x[3 - i]", "a piece's map only subtracts its corner"},
       {"%a: f32[4] = elementwise.less (i < 4) %x[i], %x[i]", "the result has the function's type"},
       {"%a: f32 = contract (i < 4) %x[i]", "wrong number of operands"},
       {"%a: f32 = reduce.add (i < 4) %x[i], %x[i]", "wrong number of operands"},
       {"%a: i32[4] = gather (i < 4, k < 4) %x[k], %at[i]", "the result has the type of the data"},
       {"%a: f32[4] = gather (i < 4, k < 4) %x[k]", "each extra axis has an operand"},
       {"%a: f32[4] = gather (i < 4, k < 4) %x[k], %at[k]", "an index uses another"}});
}

TEST(Verify, WrongElementTypesAreTheModelsFault) {
  expect_refused<InvalidInput>(
      graph::dialect(), kTensors,
      {{"%a: f32 = contract (i < 4) %x[i], %ints[i]", "the operands mix float32 and int32"},
       {"%a: f32 = reduce.divide (i < 4) %x[i]", "divide is not a reduction"},
       {"%a: i32[4] = elementwise.exp (i < 4) %ints[i]", "exp does not take int32"},
       {"%a: f32[4] = gather (i < 4, k < 4) %x[k], %ints[i]", "indices are int64"}});
}

TEST(Verify, KernelStructure) {
  expect_refused(kernel::dialect(), kBuffers,
                 {{R"(%a: f32[4] = buffer.local {"AB"})", "the layout has the buffer's rank"},
                  {R"(%a: f32[n] = buffer.local {"A"})", "a local buffer has a constant size"},
                  {"for.serial (i < 2, j < 2) {}", "a loop has one axis"},
                  {"for.unrolled (i < n) {}", "this kind of loop has a constant extent"},
                  {"for.vectorized (i < n) {}", "this kind of loop has a constant extent"},
                  {"if %one {}", "a condition is one bool"},
                  {"%a: bool = test (lane < 4) {lane >= 1}", "a test is a bool per lane"},
                  {"let {1}", "a let has one axis"},
                  {R"(bind (i < 4) %one {"bad"})", "a bind gives one axis an int32 or int64"}});
}

TEST(Verify, KernelValues) {
  expect_refused(kernel::dialect(), kBuffers,
                 {{"%a: f64 = apply.add %one, %one", "the result has the function's type"},
                  {"%a: f32[4] = apply.add %ones, %one", "the operands have the result's lanes"},
                  {"%a: f32[4] = broadcast %ones", "a broadcast makes a vector of a scalar"},
                  {"%a: f32[1] = shuffle %ones, %one {0}", "a shuffle takes two vectors of one type"},
                  {"%a: f32[4] = shuffle %ones, %ones {0, 1}", "a shuffle has a lane for each pick"},
                  {"%a: f32[2] = shuffle %ones, %ones {0, 8}", "a pick is out of range"}});
}

TEST(Verify, KernelAccesses) {
  expect_refused(kernel::dialect(), kBuffers,
                 {{"%a: f32 = load.scalar %ones[0]", "an access indexes a buffer"},
                  {"%a: f32 = load.scalar %in", "an access indexes a buffer"},
                  {"store.scalar %in[0], %one", "an input is read-only"},
                  {"%a: f32 = load.contiguous %in[0]", "exactly the vector accesses bind a lane"},
                  {"store.scalar %out[0], %ones", "an access moves one element for each lane"},
                  {"%a: f32 = load.scalar %in[0], %yes, %yes", "wrong number of operands"},
                  {"store.contiguous (l < 4) %out[l], %ones, %yes", "a mask has a bool for each lane"},
                  {"%a: f32[4] = load.contiguous (l < 4) %in[l * 2]", "the lanes are consecutive"}});
}

TEST(Verify, AMissingOperandIsABrokenRule) {
  expect_refused(kernel::dialect(), kBuffers,
                 {{"store.scalar %out[0]", "an operand is missing"},
                  {"%a: f32 = load.scalar", "an operand is missing"},
                  {"%a: f32[4] = broadcast", "an operand is missing"},
                  {"%a: f32[1] = shuffle %ones {0}", "an operand is missing"},
                  {R"(bind (i < 4) {"bad"})", "an operand is missing"}});
}

TEST(Verify, TheBuilderChecksEachOpAsItIsAdded) {
  Builder builder;
  const auto add = [&] { builder.add({.def = &kIndex, .payload = Expr(1)}); };
  EXPECT_THAT(add, ThrowsMessage<InternalError>(HasSubstr("an index is int32 or int64 over its axes")));
  EXPECT_TRUE(builder.finish().body.empty());
}

}  // namespace
}  // namespace intarsia::ir
