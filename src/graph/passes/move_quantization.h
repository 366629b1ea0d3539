#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Makes the ops that only move or pick elements work on quantised integers. A quantize moves up through
/// concatenations and paddings, and cancels against a dequantize that has its scale and zero point. A
/// dequantize moves down through a maximum, and through a concatenation, where it gains a scale for each
/// channel. Needs views composed and constants folded.
///
///     quantize(concat(dequantize(a), b))      =>      concat(a, quantize(b))
Function move_quantization(const Function& graph);

}  // namespace intarsia::graph
