#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// In asynchronous regions, joins each store to shared memory with the load from an input that it takes, if
/// they move 4 to 16 bytes. A load that gives way to zeros becomes a masked copy. Needs vectors.
Function form_async_copies(const Function& kernel);

}  // namespace intarsia::kernel
