#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/program.h"

namespace intarsia::runtime {

/// Kernels in executable memory, which is never writable and executable at the same time.
class Code {
 public:
  explicit Code(std::span<const Kernel> kernels);

  KernelFunction function(size_t kernel) const { return functions_[kernel]; }

 private:
  std::shared_ptr<void> mapping_;
  std::vector<KernelFunction> functions_;
};

/// The bytes of each kernel.
std::vector<std::span<const std::byte>> code_of(std::span<const Kernel> kernels);

}  // namespace intarsia::runtime
