#pragma once

#include <string>

#include "kernel/ops.h"

namespace intarsia::target {

/// The shader of a lowered kernel whose words are packed, with the bindings that `runtime::open_webgpu`
/// describes.
std::string to_wgsl(const ir::Function& kernel);

}  // namespace intarsia::target
