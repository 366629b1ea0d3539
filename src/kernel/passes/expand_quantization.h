#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Replaces quantize and dequantize by plain arithmetic. A constant scale of 1 and a constant zero point of 0
/// cost nothing, and a value that is quantised and dequantised in one kernel stays a float throughout.
Function expand_quantization(const Function& kernel);

}  // namespace intarsia::kernel
