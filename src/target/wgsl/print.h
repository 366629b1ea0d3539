#pragma once

#include <string>

#include "kernel/ops.h"

namespace intarsia::target {

struct ShaderInterface {
  /// For each argument, whether it is bound for writing, as it may be for the sake of another kernel.
  std::vector<bool> is_writable;
  /// Whether the shader ends by testing that the adapter still runs loops, and raises fault 1 if it does not.
  bool tests_loops = false;
};

/// The shader of a lowered kernel whose words are packed, with the bindings that `runtime::open_webgpu`
/// describes.
std::string to_wgsl(const ir::Function& kernel, const ShaderInterface& interface);

}  // namespace intarsia::target
