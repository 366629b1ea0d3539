#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Gives each shared buffer its place in the block's shared memory. Buffers that are never in use at once lie
/// over one another. One that is used in a loop is in use for all of that loop.
Function place_shared(const Function& kernel);

/// Declares a shared buffer that starts at `offset`.
Value add_placed(ir::Builder& builder, Op buffer, int64_t offset);
/// Of a placed buffer, in bytes.
int64_t shared_offset(const Op& buffer);
/// Whether both buffers are placed, and have a byte in common.
bool overlap(const Op& a, const Op& b);
/// Where the last of a kernel's placed buffers ends.
int64_t shared_bytes(const Function& kernel);

}  // namespace intarsia::kernel
