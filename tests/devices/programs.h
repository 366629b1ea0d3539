#pragma once

#include <cstdlib>
#include <iostream>
#include <span>
#include <string_view>

#include "runtime/fixtures.h"

namespace intarsia::runtime::fixtures {

/// A program of one launch, over vectors that all have the free length n. The launch takes the inputs, the
/// outputs and the size n, and has a block for each element. The ports come without shapes.
inline Program vector_program(std::string_view code, std::vector<Port> inputs, std::vector<Port> outputs) {
  Program program = {.target = "test", .inputs = std::move(inputs), .outputs = std::move(outputs)};
  const Register zero = add_register(program, 0);
  const Register n = add_register(program, 0);
  Launch launch = {
      .sizes = {n}, .blocks = n, .scratch_bytes = zero, .flops = zero, .bytes = zero, .threads = 1};
  for (uint32_t i = 0; i < program.inputs.size(); ++i) {
    Port& port = program.inputs[i];
    if (port.use != Use::Number) port.shape = {{i == 0 ? n : add_register(program, 0), true}};
    launch.buffers.push_back({Storage::Input, i});
  }
  for (uint32_t i = 0; i < program.outputs.size(); ++i) {
    program.outputs[i].shape = {{n, true}};
    launch.buffers.push_back({Storage::Output, i});
  }
  const std::span bytes = std::as_bytes(std::span(code));
  program.kernels = {{{bytes.begin(), bytes.end()}}};
  program.launches = {launch};
  return program;
}

inline Port floats(std::string name, Use use = Use::Plain) {
  return {std::move(name), ElementType::F32, {}, use};
}

/// Floats that are owned elsewhere, or nowhere if nothing will read them.
inline Tensor floats_at(void* data, int64_t count) {
  return {ElementType::F32, {count}, std::shared_ptr<void>(data, [](void*) {})};
}

/// The body of a death test, for what happens once in a process: prints the Unsupported that `body` throws.
void exit_with_refusal(const auto& body) {
  try {
    body();
  } catch (const Unsupported& error) {
    std::cerr << error.what();
  }
  std::_Exit(0);
}

/// The same, with an environment variable set.
void exit_with_refusal(const char* variable, const char* value, const auto& body) {
  setenv(variable, value, /*replace=*/1);
  exit_with_refusal(body);
}

/// Its death tests start a fresh process, in which no library has been opened.
class FreshProcess : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

}  // namespace intarsia::runtime::fixtures
