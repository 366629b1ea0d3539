#pragma once

#include <gmock/gmock.h>

#include <numeric>

#include "common/tensors.h"
#include "ir/text.h"
#include "kernel/simulate.h"

namespace intarsia::test {

inline kernel::SimulationReport simulate_text(const std::string& text, const Tensors& arguments) {
  return kernel::simulate(ir::parse(text, kernel::dialect()), arguments, {});
}

/// A kernel whose threads are `t`, and which has the int32 buffers `%x`, which counts from 0, and `%y`, which
/// holds zeros. `%own` is the number of the thread, and `%one` is 1.
struct ThreadedKernel {
  static constexpr int kSize = 2048;

  int threads;
  /// The extent of `b` in GPU form. Without it the kernel is in tile form.
  std::optional<int> blocks = {};

  struct Outcome {
    std::vector<int32_t> y;
    kernel::SimulationReport report;

    std::vector<int32_t> first(int count) const { return {y.begin(), y.begin() + count}; }
  };

  Outcome run(const std::string& body) const {
    std::vector<int32_t> counting(kSize);
    std::ranges::iota(counting, 0);
    const Tensors arguments{vector_of(ElementType::I32, counting),
                            vector_of(ElementType::I32, std::vector<int32_t>(kSize))};
    const std::string head =
        fmt::format(R"(
        %x: i32[{0}] = buffer.input {{"A"}}
        %y: i32[{0}] = buffer.output {{"A"}}
        thread (t < {1}) {2}
        %own: i32 = index {{t}}
        %one: i32 = constant {{1}}
    )",
                    kSize, threads, blocks ? fmt::format("block (b < {})", *blocks) : "");
    const kernel::SimulationReport report = simulate_text(head + body, arguments);
    const std::span<int32_t> y = arguments[1].elements<int32_t>();
    return {{y.begin(), y.end()}, report};
  }

  template <class E = InvalidInput>
  void expect_error(const std::string& body, const std::string& message) const {
    EXPECT_THAT([&] { run(body); }, testing::ThrowsMessage<E>(testing::HasSubstr(message))) << body;
  }
};

}  // namespace intarsia::test
