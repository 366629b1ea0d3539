#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Converts small fields of integers to floats without the converter, which is slow on GPUs. The field is
/// masked where it lies, and put under an exponent that makes its lowest bit count 1. Subtracting that power
/// of two leaves the number.
///
///     f32(((w >> 8) & 15) - 8)      =>      bitcast((w & 0xf00) | 2^15) - (2^15 + 8)
Function convert_bit_fields(const Function& kernel);

}  // namespace intarsia::kernel
