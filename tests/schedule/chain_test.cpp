// Chains of small convolutions in the simulator, for a processor whose cache is small enough to need them.

#include "plan/chain.h"

#include "common/random.h"
#include "common/simulation.h"
#include "common/targets.h"
#include "driver/passes.h"
#include "driver/pipeline.h"
#include "graph/library/math.h"
#include "graph/library/window.h"
#include "ir/text.h"
#include "plan/fusion.h"
#include "plan/layouts.h"
#include "runtime/executor.h"
#include "schedule/rounds.h"

namespace intarsia::test {
namespace {

using graph::Array;

constexpr int64_t kChannels = 2;

struct Block {
  std::string name;
  int64_t batch, height, stride;
  bool has_free_sizes = false;
  int64_t width = 15, expanded = 8;

  std::vector<int64_t> shape() const { return {batch, height, width, kChannels}; }
};

Array convolution(Random& random, const Array& x, int64_t channels, int64_t taps, int64_t stride,
                  int64_t groups) {
  const Tensor weights =
      random.tensor(ElementType::F32, {channels, constant_value(x.size(1)) / groups, taps, taps});
  const graph::WindowAxis rows{taps, stride, 1, {taps / 2, taps / 2}};
  const graph::WindowAxis columns{taps, 1, 1, {taps / 2, taps / 2}};
  return convolve(x, x.with(x.builder().constant(weights)), {rows, columns}, groups);
}

/// Expand, depthwise and project, on a channels-last image.
ir::Function inverted_residual(Random& random, const Block& block) {
  graph::Builder builder;
  ir::Exprs shape{block.batch, block.height, block.width, kChannels};
  for (int axis = 0; axis < 2 && block.has_free_sizes; ++axis) shape[axis] = builder.free_size("");
  Array x = transpose(Array(builder, builder.input("x", {ElementType::F32, shape})), {0, 3, 1, 2});
  x = relu(convolution(random, x, block.expanded, 1, 1, 1));
  x = relu(convolution(random, x, block.expanded, 3, block.stride, block.expanded));
  builder.output("y", transpose(convolution(random, x, kChannels, 1, 1, 1), {0, 2, 3, 1}).value());
  return builder.finish();
}

/// The inner tensors have their channels last, whatever the costs say of sizes as small as these.
plan::Plan plan_with_chains(const ir::Function& graph, const Block& block, machine::Cpu cpu) {
  cpu.l2_bytes = 4608;
  plan::Plan plan{driver::simplify(graph, {})};
  const schedule::CpuScheduler scheduler(plan.graph, cpu);
  const auto layouts = [&](const ir::Type& type) {
    const bool is_inner = type.shape.size() == 4 && type.shape[1] == block.expanded;
    return std::vector{is_inner ? ir::Layout::parse("ACDB") : ir::Layout::row_major(type.shape.size())};
  };
  plan.chains = plan::assign_layouts(plan.graph, plan::fuse(plan.graph), layouts,
                                     [&](const plan::Group& group) { return scheduler.costs(group); });
  plan::join_chains(plan, cpu);
  return plan;
}

using Chains = testing::TestWithParam<Block>;

TEST_P(Chains, AreRightInAnyRangesOfBlocks) {
  const Block& block = GetParam();
  Random random(0);
  const ir::Function graph = inverted_residual(random, block);
  const Tensors inputs{random.tensor(ElementType::F32, block.shape())};
  const int64_t rows = block.batch * ((block.height - 1) / block.stride + 1);

  const CompileOptions options{.target = block.stride == 1 ? "cpu:avx2" : "cpu:avx512"};
  const plan::Plan plan = plan_with_chains(graph, block, cpu_of(options.target));
  ASSERT_EQ(plan.chains.size(), 1) << to_string(plan);
  ASSERT_EQ(plan.chains[0].stages.size(), 3);

  const auto check_lowered = [&](const ir::Function& kernel, const Launch& launch, const Tensors& expected) {
    ASSERT_EQ(launch.blocks(), rows);
    const ir::Function lowered = driver::lower(kernel, options);
    // One run, which resumes in every block but the first of an image; runs that start inside an image and
    // cross into the next; and runs of one block, which never resume.
    for (const int64_t length : {rows, int64_t{4}, int64_t{1}}) {
      std::vector<Launch::Range> ranges;
      for (int64_t last = rows; last > 0; last -= length)
        ranges.emplace_back(std::max<int64_t>(last - length, 0), last);
      EXPECT_TRUE(are_close(launch.simulate(lowered, ranges), expected, kTolerance)) << "runs of " << length;
    }
  };
  EXPECT_TRUE(are_close(simulate_plan(plan, cpu_of(options.target), inputs, check_lowered),
                        graph::evaluate(graph, inputs), kTolerance));
}

INSTANTIATE_TEST_SUITE_P(, Chains,
                         testing::Values(Block{"one_image", 1, 6, 1}, Block{"two_images", 2, 3, 1},
                                         Block{"stride_of_two", 2, 6, 2}, Block{"free_sizes", 2, 5, 2, true}),
                         [](const testing::TestParamInfo<Block>& block) { return block.param.name; });

/// Only the runtime hands one call's rows in flight on to the next call.
TEST(CompiledChain, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Block block{.batch = 3, .height = 57, .stride = 1, .width = 56, .expanded = 64};
  Random random(0);
  const ir::Function graph = inverted_residual(random, block);
  const Tensors inputs{random.tensor(ElementType::F32, block.shape())};
  const runtime::Program chained = driver::build_program(graph, {.target = "cpu:avx2"});
  ASSERT_EQ(chained.launches.size(), 1);

  const Tensors alone = runtime::Executor(chained, 1).run(inputs);
  const runtime::Executor apart(driver::build_program(graph, {.target = "cpu:avx2", .disable = {"chain"}}),
                                1);
  EXPECT_TRUE(are_close(alone, apart.run(inputs), kTolerance));
  for (const int threads : {2, 5})
    EXPECT_TRUE(are_close(runtime::Executor(chained, threads).run(inputs), alone, 0))
        << threads << " threads";
}

}  // namespace
}  // namespace intarsia::test
