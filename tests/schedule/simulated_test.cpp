// The kernels of small random graphs in the simulator, which sees the stray accesses and unspecified values
// that machine code gets away with, and names the pass that brought them in.

#include "common/simulation.h"
#include "common/targets.h"
#include "driver/passes.h"
#include "ir/verify.h"
#include "schedule/rounds.h"

namespace intarsia::test {
namespace {

constexpr int kRounds = 4;
constexpr int64_t kMostWork = 2'000;

void check_each_pass(const ir::Function& scheduled, const Launch& launch, const Tensors& expected) {
  ir::verify(scheduled, kernel::dialect());
  ir::Function stage = scheduled;
  for (const driver::Pass& pass : driver::kernel_passes()) {
    const auto where = [&] { return fmt::format("after {}", pass.name); };
    const Tensors results = with_context(where, [&] {
      stage = pass.run(stage);
      ir::verify(stage, kernel::dialect());
      return launch.simulate(stage);
    });
    ASSERT_TRUE(are_close(results, expected, kTolerance)) << where();
  }
}

using Simulated = FamilyTest;

TEST_P(Simulated, MatchesTheEvaluatorAtEveryStage) {
  for_each_sample(kRounds, kMostWork, [](const Sample& sample, uint64_t seed) {
    const std::array targets{"cpu:avx512-vnni", "cpu:avx2", "cpu:avx512", "cpu:avx2-vnni"};
    const CompileOptions options{.target = targets[(seed + seed / 4) % targets.size()]};
    const plan::Plan plan = driver::make_plan(driver::simplify(sample.graph, options), options);
    for (const Tensors& inputs : sample.calls) {
      SCOPED_TRACE(describe(options, inputs));
      ASSERT_TRUE(are_close(simulate_plan(plan, cpu_of(options.target), inputs, check_each_pass),
                            graph::evaluate(sample.graph, inputs), kTolerance));
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, Simulated, FamilyTest::all(), FamilyTest::name);

}  // namespace
}  // namespace intarsia::test
