#include <cstring>
#include <thread>

#include "devices/programs.h"
#include "runtime/cuda/device.h"
#include "runtime/executor.h"
#include "stand_ins/cuda_driver.h"

namespace intarsia::runtime {
namespace {

using namespace fixtures;
using stand_in::context_stack;
using stand_in::Grid;
using stand_in::record;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::ExitedWithCode;
using testing::IsEmpty;

constexpr Stream kStream = {.device = 0, .handle = 0x5150};

template <class T>
T parameter(void** parameters, int position) {
  T value;
  std::memcpy(static_cast<void*>(&value), parameters[position], sizeof(T));
  return value;
}

/// Takes x, scale, y and n. y = x * scale, or with `kAdds`, y += x * scale.
template <bool kAdds>
void scale(const Grid& grid, void** parameters) {
  const auto* x = parameter<const float*>(parameters, 0);
  auto* y = parameter<float*>(parameters, 2);
  EXPECT_EQ(parameter<uintptr_t>(parameters, 0) % 16, 0);
  EXPECT_EQ(parameter<uintptr_t>(parameters, 2) % 16, 0);
  EXPECT_EQ(parameter<int>(parameters, 3), grid.blocks);
  EXPECT_EQ(grid.threads, 96);
  for (unsigned i = 0; i < grid.blocks; ++i)
    y[i] = (kAdds ? y[i] : 0) + x[i] * parameter<float>(parameters, 1);
}

/// Takes a, b and n. b += a.
void accumulate(const Grid& grid, void** parameters) {
  for (unsigned i = 0; i < grid.blocks; ++i)
    parameter<float*>(parameters, 1)[i] += parameter<float*>(parameters, 0)[i];
}

/// Each is a new kernel, so that no test finds it loaded by another.
std::string cubin(stand_in::KernelBody body) {
  static int serial = 0;
  return std::string(reinterpret_cast<const char*>(&body), sizeof(body)) + std::to_string(++serial);
}

Program scale_program(Use output = Use::Plain) {
  Program program = vector_program(cubin(output == Use::Zeroed ? scale<true> : scale<false>),
                                   {floats("x"), floats("scale", Use::Number)}, {floats("y", output)});
  program.launches[0].threads = 96;
  return program;
}

std::vector<Tensor> times_two(const Tensor& x) { return {x, counting({}, 2)}; }

class Cuda : public FreshProcess {
 protected:
  void SetUp() override {
    FreshProcess::SetUp();
    setenv("INTARSIA_CUDA_DRIVER", INTARSIA_STAND_IN_DRIVER, /*replace=*/1);
    record() = {};
  }

  void TearDown() override {
    EXPECT_EQ(record().allocations, 0);
    EXPECT_THAT(context_stack(), IsEmpty());
  }

  Tensor slice(int64_t start, int64_t count) const {
    return floats_at(&memory_.elements<float>()[start], count);
  }

  /// Doubles one slice of the GPU's memory into another.
  void enqueue(const Executor& executor, int64_t from, int64_t to, int64_t count,
               Stream stream = kStream) const {
    executor.enqueue(times_two(slice(from, count)), std::vector{slice(to, count)}, stream);
  }

  Tensor memory_ = counting({32});
};

TEST_F(Cuda, TellsTheCapabilityOfEachGpu) {
  EXPECT_EQ(cuda_capability(0), 90);
  EXPECT_EQ(cuda_capability(1), 86);
  EXPECT_THAT([] { cuda_capability(2); }, refuses_with<Unsupported>("there is no GPU 2; CUDA sees 2"));
  EXPECT_THAT([] { cuda_capability(-1); }, refuses_with<Unsupported>("there is no GPU -1"));
}

TEST_F(Cuda, CopiesHostTensorsThereAndBack) {
  for (const Use use : {Use::Plain, Use::Zeroed}) {
    const Executor executor(scale_program(use), open_cuda);
    EXPECT_THAT(values(executor.run(times_two(counting({3}, 1)))[0]), ElementsAre(2, 4, 6));
    EXPECT_THAT(values(executor.run(times_two(counting({0})))[0]), IsEmpty());
  }
  EXPECT_THAT(record().calls, Contains("cuMemcpyAsync").Times(4));
  EXPECT_THAT(record().calls, Contains("cuLaunchKernel").Times(2));
}

TEST_F(Cuda, UpdatesAnInputWhereverItIs) {
  const Executor executor(vector_program(cubin(accumulate), {floats("a"), floats("b", Use::Updated)}, {}),
                          open_cuda);
  executor.run(std::vector{counting({2}, 10), slice(0, 2)});
  executor.enqueue(std::vector{counting({2}, 20), slice(2, 2)}, {}, kStream);
  executor.enqueue(std::vector{counting({2}, 30), slice(4, 2)}, {}, kStream);
  EXPECT_THAT(values(slice(0, 7)), ElementsAre(10, 12, 22, 24, 34, 36, 6));
}

TEST_F(Cuda, MakesTwoDriverCallsForALaunch) {
  const Executor executor(scale_program(), open_cuda);
  enqueue(executor, 0, 8, 3);
  record() = {};
  context_stack() = {0};
  enqueue(executor, 4, 8, 3);
  EXPECT_THAT(record().calls, ElementsAre("cuCtxGetCurrent", "cuLaunchKernel"));
  EXPECT_THAT(record().streams, ElementsAre(kStream.handle));
  EXPECT_THAT(values(slice(8, 4)), ElementsAre(8, 10, 12, 11));
  context_stack().pop_back();
}

TEST_F(Cuda, StagesMisalignedTensorsOnTheStreamWithoutWaiting) {
  enqueue(Executor(scale_program(Use::Zeroed), open_cuda), 1, 9, 3);
  EXPECT_THAT(values(slice(8, 5)), ElementsAre(8, 2, 4, 6, 12));
  EXPECT_THAT(record().calls, Contains("cuMemAllocAsync").Times(2));
  EXPECT_THAT(record().calls, Contains("cuStreamSynchronize").Times(0));
  EXPECT_THAT(record().streams, Each(kStream.handle));
}

TEST_F(Cuda, GivesTheSameResultHoweverTensorsOverlap) {
  for (const Use use : {Use::Plain, Use::Zeroed}) {
    const Executor executor(scale_program(use), open_cuda);
    for (int64_t to = 0; to <= 16; ++to) {
      memory_ = counting({32});
      std::vector<float> expected = values(memory_);
      for (int64_t i = 0; i < 7; ++i) expected[to + i] = 2 * (8 + i);
      enqueue(executor, 8, to, 7);
      EXPECT_EQ(values(memory_), expected) << to;
    }
  }
}

TEST_F(Cuda, WorksInPlaceOnTheVerySameMemory) {
  enqueue(Executor(scale_program(), open_cuda), 4, 4, 4);
  EXPECT_THAT(record().calls, Contains("cuMemAllocAsync").Times(0));
}

TEST_F(Cuda, RefusesUpdatedInputsThatOverlap) {
  const Executor executor(
      vector_program(cubin(accumulate), {floats("a", Use::Updated), floats("b", Use::Updated)}, {}),
      open_cuda);
  EXPECT_THAT([&] { executor.enqueue(std::vector{slice(0, 8), slice(4, 8)}, {}, kStream); },
              refuses_with("input \"a\" and input \"b\" are both written"));
}

TEST_F(Cuda, LoadsAKernelOnceOnEachGpuAndRestoresTheContext) {
  const Program program = scale_program();
  context_stack() = {1};
  for (int round = 0; round < 2; ++round) {
    const Executor executor(program, open_cuda);
    for (const int device : {0, 1, 0}) enqueue(executor, 0, 8, 3, {.device = device});
  }
  EXPECT_THAT(record().calls, Contains("cuModuleLoadData").Times(2));
  EXPECT_THAT(context_stack(), ElementsAre(1));
  context_stack().pop_back();
}

TEST_F(Cuda, RaisesTheLimitOnSharedMemory) {
  Program program = scale_program();
  for (const int bytes : {48 * 1024, 48 * 1024 + 1, stand_in::kMostSharedBytes}) {
    program.launches[0].shared_bytes = bytes;
    enqueue(Executor(program, open_cuda), 0, 8, 3);
  }
  ++program.launches[0].shared_bytes;
  EXPECT_THAT([&] { enqueue(Executor(program, open_cuda), 0, 8, 3); },
              refuses_with<Unsupported>("232449 bytes of shared memory, and GPU 0 allows 232448"));
}

TEST_F(Cuda, RefusesCountsPast32Bits) {
  Program program = scale_program();
  const Register huge = add_register(program, int64_t{1} << 31);
  const auto running = [&] { enqueue(Executor(program, open_cuda), 0, 8, 3); };
  program.launches[0].sizes = {huge};
  EXPECT_THAT(running, refuses_with<Unsupported>("the size 2147483648"));
  program.launches[0].blocks = huge;
  EXPECT_THAT(running, refuses_with<Unsupported>("2147483648 blocks"));
}

TEST_F(Cuda, CleansUpAndRecoversWhicheverCallFails) {
  for (const char* name : {"cuCtxGetCurrent", "cuCtxPushCurrent_v2", "cuDeviceGetAttribute",
                           "cuModuleLoadData", "cuModuleGetFunction", "cuFuncSetAttribute", "cuMemAllocAsync",
                           "cuMemcpyAsync", "cuMemsetD8Async", "cuLaunchKernel", "cuStreamSynchronize"}) {
    Program program = scale_program(Use::Zeroed);
    program.launches[0].shared_bytes = 100'000;
    const Executor executor(program, open_cuda);
    const auto running = [&] { return values(executor.run(times_two(counting({2})))[0]); };
    record().failures = {{name, 999}};
    EXPECT_THAT(running, refuses_with<InternalError>("unknown (error 999)")) << name;
    record().failures = {};
    EXPECT_THAT(running(), ElementsAre(0, 2)) << name;
  }
}

TEST_F(Cuda, TellsAShortfallOfTheMachineFromAFaultyKernel) {
  const Executor executor(scale_program(), open_cuda);
  const auto running = [&] { executor.run(times_two(counting({2}))); };
  record().failures = {{"cuModuleLoadData", 209}};
  EXPECT_THAT(running, refuses_with<Unsupported>("another GPU"));
  record().failures = {{"cuMemAllocAsync", 2}};
  EXPECT_THAT(running, refuses_with<Unsupported>("out of memory"));
  record().failures = {{"cuStreamSynchronize", 700}};
  EXPECT_THAT(running, refuses_with<InternalError>("could not run a kernel: an illegal memory access"));
}

TEST_F(Cuda, TakesCallsFromManyThreads) {
  const Executor executor(scale_program(Use::Zeroed), open_cuda);
  std::vector<std::jthread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      for (int i = 0; i < 50; ++i)
        EXPECT_THAT(values(executor.run(times_two(counting({1}, t)))[0]), ElementsAre(2 * t));
    });
  }
}

TEST_F(Cuda, SaysWhyItCannotStart) {
  const auto start = [] { cuda_capability(0); };
  EXPECT_EXIT(exit_with_refusal("INTARSIA_CUDA_DRIVER", "absent.so", start), ExitedWithCode(0),
              "the CUDA driver is not available .*absent.so.*install NVIDIA's driver");
  EXPECT_EXIT(exit_with_refusal("INTARSIA_CUDA_DRIVER", INTARSIA_OLD_WGPU, start), ExitedWithCode(0),
              "has no function cuInit");
  record().failures = {{"cuInit", 100}};
  EXPECT_EXIT(exit_with_refusal("INTARSIA_CUDA_DRIVER", INTARSIA_STAND_IN_DRIVER, start), ExitedWithCode(0),
              "CUDA could not start: .*error 100");
}

}  // namespace
}  // namespace intarsia::runtime
