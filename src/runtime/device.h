#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "intarsia/tensor.h"

namespace intarsia::runtime {

/// A queue of work on one GPU.
struct Stream {
  int device = 0;
  uintptr_t handle = 0;  ///< As its driver knows it. 0 is the default stream.
};

/// A call whose tensors have been checked against the program's ports.
struct DeviceCall {
  std::span<const int64_t> registers;
  std::span<const Tensor> inputs, outputs;
  /// If there is one, the tensors point into the GPU's memory, and the call returns once its work is queued.
  /// Otherwise they are the host's, and the call copies them there and back.
  std::optional<Stream> stream;
};

/// What runs the launches of one program when this processor does not. Calls may come from many threads at
/// once.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual void run(const DeviceCall& call) const = 0;
};

}  // namespace intarsia::runtime
