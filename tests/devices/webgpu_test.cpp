#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "devices/programs.h"
#include "runtime/executor.h"
#include "runtime/webgpu/device.h"
#include "runtime/webgpu/gpu.h"

namespace intarsia::runtime {
namespace {

using namespace fixtures;
using testing::ElementsAre;
using testing::ExitedWithCode;

/// A shader with these storage buffers, whose block `i` runs `body`.
std::string shader(const std::vector<std::string>& buffers, const std::string& body, int size_vectors = 1) {
  std::string text;
  int binding = 0;
  const auto declare = [&](const std::string& variable) {
    text += "@group(0) @binding(" + std::to_string(binding++) + ") var" + variable + ";\n";
  };
  for (const std::string& buffer : buffers) declare("<storage, " + buffer);
  declare("<uniform> sizes: array<vec4<i32>, " + std::to_string(size_vectors) + ">");
  return text + R"(
      @compute @workgroup_size(1)
      fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
        let i = i32(id.y * grid.x + id.x);)" +
         body + "}";
}

/// y += x, which shows a block that runs twice and an output that was not cleared.
Program copy_program() {
  return vector_program(
      shader({"read> x: array<f32>", "read_write> y: array<f32>"}, "if (i < sizes[0].y) { y[i] += x[i]; }"),
      {floats("x")}, {floats("y", Use::Zeroed)});
}

Tensor run_one(const Executor& executor, const std::vector<Tensor>& inputs) {
  return executor.run(inputs)[0];
}

TEST(WebGpu, HasAtLeastTheDefaultLimits) {
  const WebGpuLimits limits = webgpu_limits();
  EXPECT_GE(limits.most_threads, 256);
  EXPECT_GE(limits.shared_bytes, 16384);
  EXPECT_GE(limits.most_buffers, 8);
  EXPECT_NE(limits.adapter, "");
}

TEST(WebGpu, FollowsSizesAndValuesFromCallToCall) {
  const Executor executor(copy_program(), open_webgpu);
  float first = 0;
  for (const int64_t n : {5, 5, 0, 0, 1, 1000, 5, 65'535, 65'537}) {
    const Tensor x = counting({n}, ++first);
    EXPECT_EQ(values(run_one(executor, {x})), values(x)) << n;
  }
}

TEST(WebGpu, UpdatesAnInputByANumberAndLeavesABindingUnused) {
  const std::string code =
      shader({"read_write> x: array<f32>", "read> unused: array<f32>", "read> scale: array<f32>"},
             "x[i] *= scale[0];");
  const Executor executor(
      vector_program(code, {floats("x", Use::Updated), floats("unused"), floats("scale", Use::Number)}, {}),
      open_webgpu);
  const std::vector inputs = {counting({3}, 1), counting({0}), counting({}, 2)};
  executor.run(inputs);
  executor.run(inputs);
  EXPECT_THAT(values(inputs[0]), ElementsAre(4, 8, 12));
}

TEST(WebGpu, PadsBytesToWholeVectors) {
  const std::string code = shader({"read> x: array<vec4<u32>>", "read_write> y: array<vec4<u32>>"},
                                  "if (i * 16 < sizes[0].x) { y[i] = x[i] + 0x01010101u; }");
  const Executor executor(vector_program(code, {{"x", ElementType::U8}}, {{"y", ElementType::U8}}),
                          open_webgpu);
  for (const int64_t n : {1, 3, 4, 17, 30}) {
    const Tensor x(ElementType::U8, {n});
    std::iota(x.elements<uint8_t>().begin(), x.elements<uint8_t>().end(), 0);
    const Tensor y = run_one(executor, {x});
    for (int64_t i = 0; i < n; ++i) EXPECT_EQ(y.elements<uint8_t>()[i], i + 1) << n;
  }
}

TEST(WebGpu, PassesTheSizesAndThenTheBlocks) {
  Program program = vector_program(
      shader({"read> x: array<f32>", "read_write> y: array<f32>"}, "y[i] = f32(sizes[i / 4][i % 4]);", 2),
      {floats("x")}, {floats("y")});
  program.launches[0].sizes.clear();
  for (const int size : {7, -8, 9, 10}) program.launches[0].sizes.push_back(add_register(program, size));
  EXPECT_THAT(values(run_one(Executor(program, open_webgpu), {counting({5})})), ElementsAre(7, -8, 9, 10, 5));
}

TEST(WebGpu, RunsEveryLaunch) {
  Program program = copy_program();
  program.launches.push_back(program.launches[0]);
  EXPECT_THAT(values(run_one(Executor(program, open_webgpu), {counting({3})})), ElementsAre(0, 2, 4));
}

TEST(WebGpu, TakesCallsFromManyThreads) {
  const Executor executor(copy_program(), open_webgpu);
  std::vector<std::jthread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      const Tensor x = counting({10 + t / 2}, 100 * t);
      for (int i = 0; i < 20; ++i) EXPECT_EQ(values(run_one(executor, {x})), values(x));
    });
  }
}

TEST(WebGpu, ReportsAWrongShaderAndGoesOn) {
  const auto opening = [](const std::string& code) {
    return [=] { Executor(vector_program(code, {floats("x")}, {}), open_webgpu); };
  };
  EXPECT_THAT(opening(shader({"read> x: array<f32>"}, "let a = misspelt;")),
              refuses_with<InternalError>("misspelt"));
  EXPECT_THAT(opening(shader({"read_write> x: array<f32>"}, "x[0] = 1;")),
              refuses_with<InternalError>("binding"));

  // Only a dispatch finds that the shader expects more sizes than there are.
  const Executor greedy(vector_program(shader({"read_write> x: array<f32>"}, "x[0] = f32(sizes[3].x);", 4),
                                       {floats("x", Use::Updated)}, {}),
                        open_webgpu);
  EXPECT_THAT([&] { greedy.run(std::vector{counting({1})}); }, refuses_with<InternalError>("size"));
  EXPECT_THAT(values(run_one(Executor(copy_program(), open_webgpu), {counting({2})})), ElementsAre(0, 1));
}

TEST(WebGpu, NamesTheLimitThatAKernelExceeds) {
  const WebGpuLimits limits = webgpu_limits();
  const auto opening = [](const auto& change) {
    Program program = copy_program();
    change(program.launches[0]);
    return [=] { Executor(program, open_webgpu); };
  };
  EXPECT_THAT(opening([&](Launch& launch) { launch.threads = limits.most_threads + 1; }),
              refuses_with<Unsupported>("threads, and " + limits.adapter));
  EXPECT_THAT(opening([&](Launch& launch) { launch.shared_bytes = limits.shared_bytes + 1; }),
              refuses_with<Unsupported>("bytes of shared memory"));
  EXPECT_THAT(opening([&](Launch& launch) { launch.buffers.resize(limits.most_buffers + 1); }),
              refuses_with<Unsupported>("buffers"));
  EXPECT_THAT(opening([&](Launch& launch) { launch.buffers[0] = {Storage::Arena, 0}; }),
              refuses_with<Unsupported>("arena"));
}

TEST(WebGpu, NamesTheLimitThatATensorExceeds) {
  const Executor executor(vector_program(shader({"read> x: array<f32>"}, ""), {floats("x")}, {}),
                          open_webgpu);
  float unread = 0;
  const auto running = [&](int64_t n) {
    return [&, n] { executor.run(std::vector{floats_at(&unread, n)}); };
  };
  EXPECT_THAT(running(int64_t{1} << 31), refuses_with<Unsupported>("input \"x\" has 2147483648 elements"));
  const int64_t too_many = webgpu::Gpu::get().limits().maxStorageBufferBindingSize / sizeof(float) + 1;
  if (too_many < INT32_MAX) {
    EXPECT_THAT(running(too_many), refuses_with<Unsupported>("in a storage binding"));
  }
}

TEST(WebGpu, RefusesAStream) {
  const Executor executor(copy_program(), open_webgpu);
  EXPECT_THAT([&] { executor.enqueue(std::vector{counting({1})}, std::vector{counting({1})}, {}); },
              refuses_with("host's memory"));
}

using WebGpuStart = FreshProcess;

void run_copy() { run_one(Executor(copy_program(), open_webgpu), {counting({2})}); }

TEST_F(WebGpuStart, PrintsNothing) {
  EXPECT_EXIT(exit_with_refusal(run_copy), ExitedWithCode(0), testing::Eq(""));
}

TEST_F(WebGpuStart, SaysWhatToInstall) {
  EXPECT_EXIT(exit_with_refusal("INTARSIA_WEBGPU_LIBRARY", "absent.so", run_copy), ExitedWithCode(0),
              "wgpu-native is not available .*absent.so.*pip install");
  EXPECT_EXIT(exit_with_refusal("VK_ICD_FILENAMES", "absent.json", run_copy), ExitedWithCode(0),
              "no adapter.*lavapipe");
}

TEST_F(WebGpuStart, RefusesAnotherVersionOfTheLibrary) {
  const auto run_with_old_library = [] {
    set_webgpu_library(INTARSIA_OLD_WGPU);
    run_copy();
  };
  EXPECT_EXIT(exit_with_refusal("INTARSIA_WEBGPU_LIBRARY", "", run_with_old_library), ExitedWithCode(0),
              "is wgpu-native 24.0.3.1, and Intarsia needs");
}

TEST_F(WebGpuStart, ReportsALostDevice) {
  const auto run_after_loss = [] {
    const Executor executor(copy_program(), open_webgpu);
    run_one(executor, {counting({2})});
    const decltype(&wgpuDeviceDestroy) destroy = webgpu::api().library.find("wgpuDeviceDestroy");
    destroy(webgpu::Gpu::get().device());
    run_one(executor, {counting({2})});
  };
  EXPECT_EXIT(exit_with_refusal(run_after_loss), ExitedWithCode(0), "was lost");
}

/// Lets the process map only `bytes` more than it has.
void limit_memory(rlim_t bytes) {
  const rlim_t mapped = std::stoull(read_text("/proc/self/statm")) * getpagesize();
  const rlimit limit = {mapped + bytes, mapped + bytes};
  setrlimit(RLIMIT_AS, &limit);
}

TEST_F(WebGpuStart, ReportsExhaustedMemory) {
  // Takes effect in the fresh process: a sanitizer must let the allocation fail.
  setenv("ASAN_OPTIONS", "allocator_may_return_null=1", /*replace=*/0);
  const auto run_with_little_memory = [] {
    const Executor executor(vector_program(shader({"read> x: array<f32>"}, ""), {floats("x")}, {}),
                            open_webgpu);
    const std::vector inputs = {Tensor(ElementType::F32, {30 << 20})};
    limit_memory(32 << 20);
    executor.run(inputs);
  };
  EXPECT_EXIT(exit_with_refusal(run_with_little_memory), ExitedWithCode(0), "is out of memory");
}

TEST(WebGpu, RefusesToRunAfterAFork) {
  run_copy();
  const pid_t child = fork();
  if (child == 0) std::_Exit(testing::Value([] { run_copy(); }, refuses_with<Unsupported>("fork")) ? 0 : 1);
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace intarsia::runtime
