#pragma once

#include <cstdint>

#include "runtime/cuda/driver.h"
#include "runtime/program.h"

namespace intarsia::runtime::cuda {

/// Each of these throws Unsupported if there is no GPU `device`.
int attribute_of(int device, DeviceAttribute attribute);
/// The context that CUDA's runtime uses, and so PyTorch. It stays until the process ends.
Context primary_context(int device);

/// The entry of `kernel`, ready for launches with that much shared memory. The GPU's primary context must be
/// current.
///
/// A module is never unloaded, since queued work and captured graphs may outlive the program that it came
/// from. Equal kernels share one, so loading a program again takes no more memory.
Function load_kernel(int device, const Kernel& kernel, uint32_t shared_bytes);

/// Makes a context current on this thread while it lives.
class CurrentContext {
 public:
  explicit CurrentContext(Context context);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  bool pushed_ = false;
};

}  // namespace intarsia::runtime::cuda
