#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Puts a barrier before each statement that may use memory which another thread has used since the last
/// barrier, unless both only read it or both update it atomically. Shared buffers that are placed over one
/// another count as one.
///
/// A spread loop is one statement, and so is a loop or a branch in which threads take different ways: the
/// races inside those are the author's. Asynchronous regions are left to the barriers that came with them.
Function insert_barriers(const Function& kernel);

}  // namespace intarsia::kernel
