#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "intarsia/tensor.h"

namespace intarsia::runtime {

using Clock = std::chrono::steady_clock;

/// A launch that has just finished, for one slice of the batch. The spans last until the observer returns.
struct LaunchEvent {
  size_t launch;                   ///< The position in `Program::launches`.
  std::span<void* const> buffers;  ///< As the kernel received them.
  std::span<const int64_t> registers;
  std::chrono::duration<double> time;
  int64_t slice;                   ///< 0 in a call that runs whole.
  std::span<const Tensor> inputs;  ///< The slice's part of them.
};

/// Called on the caller's thread while no kernel of the call runs. It may throw, which ends the call.
using Observer = std::function<void(const LaunchEvent&)>;

}  // namespace intarsia::runtime
