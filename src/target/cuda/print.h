#pragma once

#include <string>

#include "kernel/ops.h"

namespace intarsia::target {

/// The CUDA source of a lowered kernel, with the entry that `runtime::open_cuda` describes. It includes no
/// header.
std::string to_cuda(const ir::Function& kernel);

}  // namespace intarsia::target
