#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Leaves a block one thread. Each stretch of code that differs between threads, up to a barrier or a
/// statement that needs them all, becomes a spread loop over them, and the rest runs once.
///
/// Local buffers that differ between threads gain an axis for them, as do values that outlive their stretch.
/// Those and the block's own buffers become scratch memory.
Function loop_threads(const Function& kernel);

}  // namespace intarsia::kernel
