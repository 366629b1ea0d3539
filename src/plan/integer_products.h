#pragma once

#include "machine/cpu.h"
#include "plan/plan.h"

namespace intarsia::plan {

/// Pulls the scales and zero points out of each product of two dequantised 8-bit tensors, and gives it the
/// operand types of the processor's instruction. Needs views composed and constants folded.
///
///     sum((x - zx) * sx * (w - zw) * sw)
///     =>      (sum(x * w) - zw * sum(x) - zx * sum(w - zw)) * sx * sw
///
/// Every sum leaves out the padding, which so stands for the zero point. Where no single instruction takes a
/// word, the short sums of a depthwise convolution are made in float32, which holds them exactly. A product
/// stays as it is if a scale changes along its sum, or if it is known to have so many terms that 32 bits
/// might not hold it.
Function use_integer_products(const Function& graph, const machine::Cpu& cpu);

}  // namespace intarsia::plan
