// Machine code for random graphs, against the float64 evaluator.

#include "common/targets.h"
#include "driver/pipeline.h"
#include "graph/evaluate.h"
#include "runtime/executor.h"
#include "schedule/fenced.h"
#include "schedule/rounds.h"

namespace intarsia::test {
namespace {

constexpr int kRounds = 8;
constexpr int64_t kMostWork = 3'000'000;

/// The runtime keeps a small launch on one thread, so this claims that each is large.
runtime::Program always_shared(runtime::Program program) {
  for (runtime::Launch& launch : program.launches) launch.flops = program.registers.size();
  program.registers.push_back(1'000'000'000);
  return program;
}

Tensors run_fenced(const runtime::Executor& executor, const Tensors& inputs, const Tensors& expected,
                   Fence fence) {
  Tensors placed;
  Tensors dirty;
  for (const Tensor& input : inputs) {
    placed.push_back(fenced(input, fence));
    dirty.push_back(is_float(input.type()) ? poisoned(input.type(), input.shape()) : input);
  }
  Tensors outputs;
  for (const runtime::Port& port : executor.program().outputs) {
    outputs.push_back(fenced(poisoned(port.type, expected[outputs.size()].shape()), fence));
  }
  // Leaves NaNs in the arena, for a kernel that reads what nothing wrote.
  executor.run(dirty);
  executor.run_into(placed, outputs);
  return outputs;
}

void check_compiled(const Sample& sample, const CompileOptions& options) {
  const runtime::Program program = driver::build_program(sample.graph, options);
  const runtime::Executor alone(program, 1);
  const runtime::Executor team(always_shared(program), 3);
  for (const Tensors& inputs : sample.calls) {
    SCOPED_TRACE(describe(options, inputs));
    const Tensors expected = graph::evaluate(sample.graph, inputs);
    const Tensors outputs = run_fenced(alone, inputs, expected, Fence::After);
    ASSERT_TRUE(are_close(outputs, expected, kTolerance));
    const Tensors shared = run_fenced(team, inputs, expected, Fence::Before);
    ASSERT_TRUE(std::ranges::equal(shared, outputs, std::ranges::equal, &Tensor::bytes, &Tensor::bytes))
        << "three threads give other bits than one " << are_close(shared, outputs, 0).message();
  }
}

class Compiled : public FamilyTest {
 protected:
  static void check_target(const std::string& target) {
    if (!host_runs(target)) GTEST_SKIP() << "this processor cannot run " << target;
    for_each_sample(kRounds, kMostWork,
                    [&](const Sample& sample, uint64_t) { check_compiled(sample, {.target = target}); });
  }
};

TEST_P(Compiled, MatchesTheEvaluatorWithAvx512) { check_target("cpu:avx512"); }

TEST_P(Compiled, MatchesTheEvaluatorWithVnni) {
  if (!families()[GetParam()].name.starts_with("Integer")) GTEST_SKIP() << "only integer products differ";
  check_target(host_runs("cpu:avx512-vnni") ? "cpu:avx512-vnni" : "cpu:avx2-vnni");
}

TEST_P(Compiled, MatchesTheEvaluatorWithAvx2) { check_target("cpu:avx2"); }

TEST_P(Compiled, NeedsNoOptimization) {
  if (!host_runs("cpu:avx2")) GTEST_SKIP() << "this processor cannot run cpu:avx2";
  for_each_sample(std::ssize(optimizations()), kMostWork, [](const Sample& sample, uint64_t seed) {
    check_compiled(sample, without_one_optimization(seed));
  });
}

INSTANTIATE_TEST_SUITE_P(, Compiled, FamilyTest::all(), FamilyTest::name);

}  // namespace
}  // namespace intarsia::test
