#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

/// All that the runtime does differently on each instruction set.
namespace intarsia::runtime {

/// Whether the processor and the operating system support a feature, given by LLVM's name for it.
/// A name that the runtime does not know is not supported.
bool has_feature(std::string_view name);

/// Throws Unsupported, naming `target` and all that is missing, unless every feature is supported.
void require_features(std::span<const std::string> features, std::string_view target);

/// Tells the processor that this thread is in a spin loop.
void pause_processor();

/// While it lives, this thread computes as kernels expect, whatever its owner had chosen: denormal operands
/// and results count as zero, rounding is to nearest, and nothing traps.
class KernelFloatMode {
 public:
  KernelFloatMode();
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode();

 private:
  uint64_t saved_;
};

}  // namespace intarsia::runtime
