#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Leaves only memory that WGSL has. Needs flat buffers and vectors, and shared buffers that are placed.
///
/// Shared memory becomes one buffer of 32-bit words, and so does each argument that has narrower elements or
/// is updated atomically. A store of whole words stays a store. One of a part of a word, which other threads
/// may be writing too, becomes two atomics.
///
///     store %0[i], %v      =>      atomic.and %0[i / 4], ~(255 << i % 4 * 8)
///                                  atomic.or %0[i / 4], %v << i % 4 * 8
Function pack_words(const Function& kernel);

}  // namespace intarsia::kernel
