#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "intarsia/error.h"
#include "runtime/program.h"

/// Programs made by hand, so that the runtime is tested without the compiler.
namespace intarsia::runtime::fixtures {

/// Machine code that jumps to a function of this process. It starts after some bytes that must not run.
inline Kernel kernel_calling(KernelFunction function) {
  constexpr uint32_t kEntry = 16;
#if defined(__x86_64__)
  constexpr auto kJump = std::to_array<uint8_t>({0xff, 0x25, 0, 0, 0, 0});  // jmp [rip]
#else
  constexpr auto kJump = std::to_array<uint32_t>({0x58000050, 0xd61f0200});  // ldr x16, .+8; br x16
#endif
  Kernel kernel = {std::vector<std::byte>(kEntry), kEntry};
  kernel.code.append_range(std::as_bytes(std::span(kJump)));
  kernel.code.append_range(std::as_bytes(std::span(&function, 1)));
  return kernel;
}

inline Register add_register(Program& program, int64_t value) {
  program.registers.push_back(value);
  return program.registers.size() - 1;
}

inline Register add_step(Program& program, SizeOp op, Register a, Register b, Register c = 0) {
  program.size_steps.push_back({op, add_register(program, 0), a, b, c});
  return program.size_steps.back().result;
}

/// Floats that count up from `first`.
inline Tensor counting(std::vector<int64_t> shape, float first = 0) {
  Tensor tensor(ElementType::F32, std::move(shape));
  std::iota(tensor.elements<float>().begin(), tensor.elements<float>().end(), first);
  return tensor;
}

inline std::vector<float> values(const Tensor& tensor) {
  return {tensor.elements<float>().begin(), tensor.elements<float>().end()};
}

constexpr int64_t kWidth = 4;

/// Buffers: in, bias, out. Row r of the result is the bias plus the r-th row from the end, by way of scratch.
inline int32_t flip_and_add(void* const* buffers, const int64_t* sizes, int64_t, int64_t first, int64_t last,
                            void* scratch) {
  auto* row = static_cast<float*>(scratch);
  for (int64_t r = first; r < last; ++r) {
    std::copy_n(static_cast<const float*>(buffers[0]) + (sizes[0] - 1 - r) * kWidth, kWidth, row);
    if (row[0] < 0) return 1;
    for (int64_t i = 0; i < kWidth; ++i) {
      static_cast<float*>(buffers[2])[r * kWidth + i] = row[i] + static_cast<const float*>(buffers[1])[i];
    }
  }
  return 0;
}

/// Takes x: float32[rows, 4], and gives y = x + [110, 112, 114, 116], in two launches of `flip_and_add` that
/// meet in the arena. A missing barrier, shared scratch, or an output that is the input gives other values.
/// It claims a microsecond of work for each row, and takes at most 100,000 of them.
inline Program example_program() {
  Program program = {.target = "cpu:test"};
  const Register zero = add_register(program, 0);
  const Register rows = add_register(program, 0);
  const Register width = add_register(program, kWidth);
  const Register row_bytes = add_register(program, kWidth * sizeof(float));
  const Register most = add_register(program, 100'000);
  const Register bytes = add_step(program, SizeOp::Multiply, rows, row_bytes);
  const Register flops = add_step(program, SizeOp::Multiply, rows, most);
  const Register negated = add_step(program, SizeOp::Multiply, rows, add_register(program, -1));

  program.inputs = {{"x", ElementType::F32, {{rows, true, "rows"}, {width}}}};
  program.outputs = {{"y", ElementType::F32, {{rows, true}, {width}}}};
  program.requirements = {
      {add_step(program, SizeOp::Add, most, negated), "too many rows", {rows, most}, {0}}};
  program.arena_bytes = bytes;
  program.constants = {counting({kWidth}, 10), counting({kWidth}, 100)};
  program.kernels = {kernel_calling(flip_and_add)};
  const auto launch = [&](std::vector<Argument> buffers) {
    return Launch{0, std::move(buffers), {rows}, rows, row_bytes, flops, bytes, {"a row starts below zero"}};
  };
  program.launches = {launch({{Storage::Input, 0}, {Storage::Constant, 0}, {Storage::Arena, zero}}),
                      launch({{Storage::Arena, zero}, {Storage::Constant, 1}, {Storage::Output, 0}})};
  program.plan = R"({"kernels":[{"name":"first"},{"name":"second"}]})";
  return program;
}

/// What `example_program` gives.
inline std::vector<float> example_result(const Tensor& x) {
  std::vector<float> result = values(x);
  for (size_t i = 0; i < result.size(); ++i) result[i] += static_cast<float>(110 + 2 * (i % kWidth));
  return result;
}

/// Matches a function that throws an `E` whose message holds `text`.
template <class E = InvalidInput>
auto refuses_with(const std::string& text) {
  return testing::ThrowsMessage<E>(testing::HasSubstr(text));
}

inline std::string read_text(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

/// Makes the folders on the way too.
inline void write_text(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

inline std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder) {
  return {std::filesystem::directory_iterator(folder), {}};
}

/// A test with an empty folder of its own.
class WithFolder : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "intarsia-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::filesystem::path folder_;
};

}  // namespace intarsia::runtime::fixtures
