#include "runtime/executor.h"

#include <cfenv>
#include <limits>

#include "runtime/fixtures.h"
#include "runtime/signature.h"

namespace intarsia::runtime::fixtures {
namespace {

using testing::ElementsAre;

Tensor run(const Executor& executor, const Tensor& x) { return executor.run({&x, 1}).at(0); }

/// Floats that start `offset` bytes into another tensor.
Tensor view(const Tensor& memory, int64_t offset, std::vector<int64_t> shape) {
  return Tensor(ElementType::F32, std::move(shape), {memory.data(), memory.bytes().data() + offset});
}

TEST(Executor, FollowsChangingSizes) {
  for (const int threads : {1, 2, 3, 7}) {
    const Executor executor(example_program(), threads);
    for (const int64_t rows : {5, 5, 0, 1, 100'000, 33, 33, 5}) {
      const Tensor x = counting({rows, kWidth});
      const Tensor y = run(executor, x);
      EXPECT_EQ(y.shape(), x.shape());
      EXPECT_EQ(values(y), example_result(x)) << rows << " rows on " << threads << " threads";
    }
  }
}

TEST(Executor, NamesWhatIsWrongWithAnInput) {
  const Executor executor(example_program());
  const auto running = [&](const Tensor& x) { return [&executor, x] { run(executor, x); }; };
  EXPECT_THAT(running(Tensor(ElementType::F64, {2, 4})),
              refuses_with(R"(input "x": expected type float32, got float64)"));
  EXPECT_THAT(running(counting({2, 5})), refuses_with(R"(input "x": expected shape [rows, 4], got [2, 5])"));
  EXPECT_THAT(running(counting({4})), refuses_with("got [4] (rank 1, not 2)"));
  EXPECT_THAT(running(Tensor(ElementType::F32, {2, 4}, nullptr)), refuses_with(R"(input "x" has no data)"));
  EXPECT_THAT([&] { executor.run({}); }, refuses_with("expected 1 input, got 0"));
}

TEST(Executor, ChecksRequirementsOnEveryCall) {
  const Executor executor(example_program());
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT([&] { run(executor, counting({100'001, kWidth})); },
                refuses_with(R"(too many rows (got 100001 and 100000); input "x" has shape [100001, 4])"));
  }
  EXPECT_THAT(values(run(executor, counting({1, kWidth}))), ElementsAre(110, 113, 116, 119));
}

TEST(Executor, ReportsAFaultFromAnyThreadAndStaysUsable) {
  const Executor executor(example_program(), 3);
  for (const int64_t row : {0, 500, 999}) {
    const Tensor x = counting({1000, kWidth});
    x.elements<float>()[row * kWidth] = -1;
    EXPECT_THAT([&] { run(executor, x); }, refuses_with("a row starts below zero"));
    x.elements<float>()[row * kWidth] = 1;
    EXPECT_EQ(values(run(executor, x)), example_result(x));
  }
}

TEST(Executor, WritesIntoTheCallersTensors) {
  const Executor executor(example_program());
  const Tensor x = counting({9, kWidth});
  const Tensor y = counting({9, kWidth});
  executor.run_into({&x, 1}, {&y, 1});
  EXPECT_EQ(values(y), example_result(x));

  const Tensor small = counting({8, kWidth});
  EXPECT_THAT([&] { executor.run_into({&x, 1}, {&small, 1}); },
              refuses_with(R"(output "y": expected shape [9, 4], got [8, 4])"));
  EXPECT_THAT([&] { executor.run_into({&x, 1}, {}); }, refuses_with("expected 1 output, got 0"));
}

TEST(Executor, AllowsAnOutputToOverlapAnInput) {
  // With one launch, the kernel reads rows of the input after it has written rows of the output.
  Program program = example_program();
  program.launches.pop_back();
  program.launches[0].buffers[2] = {Storage::Output, 0};
  const Executor executor(std::move(program));

  for (const int64_t offset : {0, 16}) {
    const Tensor memory = counting({10, kWidth});
    const Tensor x = view(memory, 0, {9, kWidth});
    const Tensor y = view(memory, offset, {9, kWidth});
    const std::vector<float> expected = values(run(executor, x));
    executor.run_into({&x, 1}, {&y, 1});
    EXPECT_EQ(values(y), expected);
  }
}

TEST(Executor, RefusesOutputsThatOverlapEachOther) {
  Program program = example_program();
  program.outputs.push_back({"z", ElementType::F32, program.outputs[0].shape});
  const Tensor x = counting({2, kWidth});
  const Tensor y = counting({2, kWidth});
  EXPECT_THAT([&] { Executor(program).run_into({&x, 1}, std::array{y, y}); },
              refuses_with(R"(outputs "y" and "z" were given the same memory)"));
}

TEST(Executor, AlignsWhatKernelsReceive) {
  const Executor executor(example_program());
  const Tensor x = counting({3, kWidth});
  const Tensor odd = view(counting({4, kWidth}), 1, x.shape());
  std::ranges::copy(x.bytes(), odd.bytes().begin());

  const auto y = executor.run({&odd, 1}, [](const LaunchEvent& event) {
    for (void* buffer : event.buffers) EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer) % sizeof(float), 0);
  });
  EXPECT_EQ(values(y[0]), example_result(x));
  executor.run_into({&x, 1}, {&odd, 1});
  EXPECT_TRUE(std::ranges::equal(odd.bytes(), y[0].bytes()));
}

TEST(Executor, ShowsEachLaunchToAnObserver) {
  const Executor executor(example_program());
  const Tensor x = counting({1, kWidth});
  std::vector<float> first_results;
  executor.run({&x, 1}, [&](const LaunchEvent& event) {
    EXPECT_EQ(event.launch, first_results.size());
    EXPECT_EQ(event.registers[executor.program().launches[event.launch].blocks], 1);
    first_results.push_back(*static_cast<const float*>(event.buffers[2]));
  });
  EXPECT_THAT(first_results, ElementsAre(10, 110));
}

TEST(Executor, ResultsOutliveItAndEachOther) {
  const Tensor x = counting({50, kWidth});
  Tensor kept;
  {
    const Executor executor(example_program());
    kept = run(executor, x);
    for (int call = 0; call < 4; ++call) run(executor, counting({50, kWidth}, 1000));
  }
  EXPECT_EQ(values(kept), example_result(x));
}

TEST(Executor, FlushesDenormalsOnEveryThreadAndRestoresTheCallersMode) {
  Program program = example_program();
  program.constants = {counting({kWidth}), counting({kWidth})};
  const Tensor x = counting({10'000, kWidth});
  std::ranges::fill(x.elements<float>(), std::numeric_limits<float>::denorm_min());

  std::fesetround(FE_UPWARD);
  const Tensor y = run(Executor(std::move(program), 3), x);
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);

  EXPECT_EQ(rounding, FE_UPWARD);
  for (int64_t i = 0; i < y.size(); ++i) ASSERT_EQ(y.elements<float>()[i], 2 * (i % kWidth));
  EXPECT_GT(x.elements<float>()[0] * 2, 0);
}

TEST(Executor, RefusesAProgramForAnotherProcessor) {
  Program program = example_program();
  program.features = {"avx2", "neon"};  // No processor has both.
  EXPECT_THAT([&] { Executor{program}; }, refuses_with<Unsupported>("cpu:test, and this processor lacks"));
}

TEST(Executor, RefusesAProgramWithAStrayIndex) {
  const auto damages = std::to_array<void (*)(Program&)>({
      [](Program& program) { program.launches[1].kernel = 1; },
      [](Program& program) { program.launches[1].buffers[1].index = 2; },
      [](Program& program) { program.launches[1].blocks = 99; },
      [](Program& program) { program.size_steps[0].b = 99; },
      [](Program& program) { program.requirements[0].inputs = {1}; },
      [](Program& program) { program.kernels[0].entry = 1000; },
  });
  for (const auto damage : damages) {
    Program program = example_program();
    damage(program);
    EXPECT_THAT([&] { Executor{program}; }, refuses_with<InternalError>("the program refers to"));
  }
}

TEST(Signature, NamesMissingAndUnknownInputs) {
  Program program = example_program();
  program.inputs.push_back({"mask", ElementType::F32, {}});
  const Tensor x = counting({1, kWidth});
  const Tensor mask = counting({});
  EXPECT_EQ(order_inputs(program, {{"mask", mask}, {"x", x}})[0].data(), x.data());
  EXPECT_THAT([&] { order_inputs(program, {{"x", x}}); },
              refuses_with(R"(missing input "mask"; the model's inputs are "x", "mask")"));
  EXPECT_THAT([&] { order_inputs(program, {{"x", x}, {"Mask", mask}}); },
              refuses_with(R"(unknown input "Mask")"));
}

TEST(Signature, EvaluatesEverySizeOperation) {
  const auto evaluate = [](SizeOp op, int64_t a, int64_t b, int64_t c = 0) {
    return compute_registers({.registers = {a, b, c, 0}, .size_steps = {{op, 3, 0, 1, 2}}}, {})[3];
  };
  EXPECT_EQ(evaluate(SizeOp::FloorDiv, -7, 2), -4);
  EXPECT_EQ(evaluate(SizeOp::Mod, -7, 2), 1);
  EXPECT_EQ(evaluate(SizeOp::Min, -7, 2), -7);
  EXPECT_EQ(evaluate(SizeOp::Max, -7, 2), 2);
  EXPECT_EQ(evaluate(SizeOp::Select, 0, 2, 3), 2);
  EXPECT_EQ(evaluate(SizeOp::Select, -1, 2, 3), 3);
  EXPECT_THROW(evaluate(SizeOp::Add, INT64_MAX, 1), InvalidInput);
  EXPECT_THROW(evaluate(SizeOp::Multiply, INT64_MAX, 2), InvalidInput);
}

}  // namespace
}  // namespace intarsia::runtime::fixtures
