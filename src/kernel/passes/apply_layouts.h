#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Makes every buffer one flat axis, and every subscript an offset in it.
///
///     %0: f32[2, 8] = buffer.input {"BA"}      =>      %0: f32[16] = buffer.input {"A"}
///     %1: f32 = load.scalar %0[i, j]                   %1: f32 = load.scalar %0[j * 2 + i]
Function apply_layouts(const Function& kernel);

}  // namespace intarsia::kernel
