// What a product over 961 terms executes once it is lowered, with and without peeling.

#include <gmock/gmock.h>

#include "common/random.h"
#include "common/targets.h"
#include "common/tensors.h"
#include "driver/passes.h"
#include "graph/library/matmul.h"
#include "graph/library/quantize.h"
#include "kernel/builder.h"
#include "kernel/simulate.h"
#include "schedule/schedule.h"

namespace intarsia::kernel {
namespace {

constexpr int64_t kTile = 64;
constexpr int64_t kLanes = 8;
const CompileOptions kPeeled{.target = "cpu:avx2"};
const CompileOptions kPadded{.target = "cpu:avx2", .disable = {"peel"}};

/// Follows the loops and branches of a lowered kernel, through all its blocks, and counts what runs.
class Trace {
 public:
  explicit Trace(const Function& kernel) {
    values_[kernel.sizes.back().symbol] = 1 << 20;
    run(kernel.body);
  }

  /// The extent of each run of a loop named `term`.
  std::vector<int64_t> steps;
  /// Multiplies and writes count lanes.
  int64_t multiplies = 0, dots = 0, writes = 0, branches = 0;

 private:
  int64_t value_of(const Expr& e) {
    return evaluate(e, [&](const Variable& variable) { return values_[variable]; });
  }

  void run(const Block& block) {
    for (const Value& op : block) {
      if (op->is(kFor)) {
        const int64_t extent = value_of(op->axes[0].extent());
        if (op->axes[0].name().starts_with("term")) steps.push_back(extent);
        for (int64_t& i = values_[op->axes[0]] = 0; i < extent; ++i) run(op->regions[0]);
      } else if (op->is(kIf)) {
        ++branches;
        const bool holds = std::ranges::all_of(op->operand(0)->get<Predicate>().conditions(),
                                               [&](const Expr& e) { return value_of(e) >= 0; });
        run(op->regions[holds ? 0 : 1]);
      } else if (op->is(kLet)) {
        values_[op->axes[0]] = value_of(op->get<Expr>());
      } else if (op->is(kApply, Scalar::MultiplyAdd)) {
        multiplies += lane_count(op->type);
      } else if (op->is(kDot)) {
        dots += lane_count(op->type);
      } else if (op->is(kStore) && is_argument(*op->operand(0))) {
        writes += lane_count(op->operand(1)->type);
      }
    }
  }

  std::map<Variable, int64_t> values_;
};

/// A vector times a matrix, with the sum padded to whole tiles.
Function tiled_product(int64_t terms) {
  Builder builder;
  const Value x = builder.buffer(Memory::Input, {ElementType::F32, {terms}});
  const Value weights = builder.buffer(Memory::Input, {ElementType::F32, {terms, kLanes}});
  const Value y = builder.buffer(Memory::Output, {ElementType::F32, {kLanes}});
  const Value totals = builder.buffer(Memory::Local, {ElementType::F32, {kLanes}});
  const auto set = [&](const Value& buffer, const std::function<Value(const Expr&)>& value) {
    builder.loop(Loop::Vectorized, "lane", kLanes,
                 [&](const Expr& lane) { builder.store({buffer, {lane}}, value(lane)); });
  };
  const auto add_term = [&](const Expr& k) {
    set(totals, [&](const Expr& lane) {
      return builder.apply(Scalar::MultiplyAdd, {builder.load({x, {k}}), builder.load({weights, {k, lane}}),
                                                 builder.load({totals, {lane}})});
    });
  };
  set(totals, [&](const Expr&) { return builder.scalar(ElementType::F32, 0); });
  builder.loop(Loop::Serial, "step", index::ceil_div(terms, kTile), [&](const Expr& step) {
    builder.loop(Loop::Serial, "term", kTile, [&](const Expr& term) {
      const Expr k = step * kTile + term;
      builder.when({terms - 1 - k}, [&] { add_term(k); });
    });
  });
  set(y, [&](const Expr& lane) { return builder.load({totals, {lane}}); });
  return builder.finish();
}

TEST(Peel, Runs961TermsAsFifteenFullStepsAShortOneAndOneWrite) {
  const Trace trace(driver::lower(tiled_product(961), kPeeled));
  EXPECT_EQ(trace.steps, std::vector(15, kTile));  // A step of one term needs no loop.
  EXPECT_EQ(trace.multiplies, (15 * kTile + 1) * kLanes);
  EXPECT_EQ(trace.branches, 0);
  EXPECT_EQ(trace.writes, kLanes);
}

TEST(Peel, EndsTheShortStepWithTheTerms) {
  std::vector steps(15, kTile);
  steps.push_back(10);
  EXPECT_EQ(Trace(driver::lower(tiled_product(970), kPeeled)).steps, steps);
}

TEST(Peel, DisabledLeavesSixteenFullSteps) {
  const Trace trace(driver::lower(tiled_product(961), kPadded));
  EXPECT_EQ(trace.steps, std::vector(16, kTile));
  EXPECT_EQ(trace.branches, 16 * kTile);
  EXPECT_EQ(trace.writes, kLanes);
}

TEST(Peel, KeepsTheBitsOfTheSum) {
  test::Random random(0);
  const Tensor x = random.tensor(ElementType::F32, {961});
  const Tensor weights = random.tensor(ElementType::F32, {961, kLanes});
  const auto result = [&](const CompileOptions& options) {
    const Tensor y = test::poisoned(ElementType::F32, {kLanes});
    simulate(driver::lower(tiled_product(961), options), test::Tensors{x, weights, y},
             std::vector<int64_t>{0, 0, 1});
    return y;
  };
  EXPECT_TRUE(test::is_close(result(kPeeled), result(kPadded), 0));
}

TEST(Peel, TakesTheTestsOutOfTheCpuSchedulesProduct) {
  constexpr int64_t kRows = 4;
  graph::Builder builder;
  const graph::Array x(builder, builder.input("x", {ElementType::F32, {kRows, 961}}));
  const Tensor weights = test::Random(0).tensor(ElementType::F32, {961, 2 * kLanes});
  builder.output("y", matmul(x, x.with(builder.constant(weights))).value());
  const plan::Plan plan = driver::make_plan(builder.finish(), kPeeled);
  ASSERT_EQ(plan.chains.size(), 1);
  const Function kernel =
      schedule::CpuScheduler(plan.graph, test::cpu_of(kPeeled.target)).schedule(plan.chains[0]).kernel;

  const Trace peeled(driver::lower(kernel, kPeeled));
  EXPECT_EQ(peeled.multiplies, kRows * 961 * 2 * kLanes);
  EXPECT_EQ(peeled.writes, kRows * 2 * kLanes);
  EXPECT_EQ(peeled.branches, 0);
  EXPECT_GT(Trace(driver::lower(kernel, kPadded)).branches, 700);
}

TEST(Peel, Runs961BytesAs240WholeWordsAndAShortOne) {
  constexpr int64_t kRows = 4;
  const CompileOptions options{.target = "cpu:avx2-vnni"};
  graph::Builder builder;
  const auto centred = [&](const Value& value) {
    const graph::Array codes(builder, value);
    return dequantize(codes, codes.with(builder.scalar(ElementType::I32, 1)), codes.scalar(0));
  };
  const graph::Array x = centred(builder.input("x", {ElementType::U8, {kRows, 961}}));
  const graph::Array weights =
      centred(builder.constant(test::Random(0).tensor(ElementType::I8, {961, 2 * kLanes})));
  builder.output("y", matmul(x, weights).value());
  const plan::Plan plan = driver::make_plan(driver::simplify(builder.finish(), options), options);
  ASSERT_EQ(plan.chains.size(), 1);
  const Function kernel =
      schedule::CpuScheduler(plan.graph, test::cpu_of(options.target)).schedule(plan.chains[0]).kernel;

  const Function lowered = driver::lower(kernel, options);
  const Trace peeled(lowered);
  EXPECT_EQ(peeled.dots, kRows * 241 * 2 * kLanes);
  EXPECT_EQ(peeled.writes, kRows * 2 * kLanes);
  EXPECT_EQ(peeled.branches, 0);
  ir::for_each_op(lowered.body, [](const Value& loop) {
    if (!loop->is(kFor) || !loop->axes[0].name().starts_with("step")) return;
    ir::for_each_op(loop->regions[0], [](const Value& op) { EXPECT_FALSE(op->is(kTest)); });
  });
}

}  // namespace
}  // namespace intarsia::kernel
