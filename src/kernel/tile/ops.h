#pragma once

#include "index/partition.h"
#include "kernel/ops.h"
#include "support/error.h"

/// The ops of kernels whose blocks have several threads.
///
/// Every thread runs the whole kernel, with local buffers of its own. There are two exceptions. A spread loop
/// gives each iteration to one thread. And a store that would be the same in all threads is made once.
/// Statements take effect in order, as if barriers stood between them, until `insert_barriers` makes those
/// explicit.
namespace intarsia::kernel {

using index::Partition;

/// How the warps of a block would best divide a product. It is only a hint.
enum class WarpPolicy : uint8_t { Square, FullRow, FullColumn };

/// Gives its axis the number of the thread. It stands at the top level, and its extent is the size of a
/// block.
extern const ir::OpDef kThread;
/// Waits for all the threads of the block, each of which then sees what the others stored.
extern const ir::OpDef kBarrier;
/// Runs its region once for each point of its axes, in any order and on any thread. The payload is its
/// Partition, or empty until that is inferred.
extern const ir::OpDef kSpread;
/// A serial loop whose copies to shared memory may run ahead, in as many stages as the payload says.
extern const ir::OpDef kPipeline;
/// As an atomic with no result and no promise of order. Takes a buffer, a value and an optional mask.
extern const ir::OpDef kAccumulate;
/// `c[i, j] += a[i, k] * b[k, j]` over the axes `i`, `j` and `k`, where `c` is a whole fragment and the maps
/// of the others say how they are indexed. The terms at which the payload fails are zero, and may be left
/// out.
extern const ir::OpDef kGemm;
/// Gives a fragment the Partition in the payload.
extern const ir::OpDef kPartition;
/// Lets the compiler permute the rows of a shared buffer, to avoid bank conflicts.
extern const ir::OpDef kSwizzle;
/// Asks that blocks run in bands of as many rows of the grid as the payload says, so that they share the
/// cache.
extern const ir::OpDef kRaster;

/// The variable of a kernel's `thread` op.
Variable thread_of(const Function& kernel);

/// What a kernel's `partition` ops say.
ir::ValueMap<Partition> partitions_of(const Function& kernel);
/// The variables that may take several values in one block: all but the sizes and the block's place in the
/// grid.
Variables changing_variables(const Function& kernel);

/// Whether an op needs all the threads of its block.
inline bool is_collective(const Op& op) { return op.is(kBarrier) || op.is(kSpread) || op.is(kGemm); }
/// Whether an op stands at the top level, and says something about the whole kernel.
inline bool is_declaration(const Op& op) {
  return op.is(kBuffer) || op.is(kThread) || op.is(kPartition) || op.is(kSwizzle) || op.is(kRaster);
}
/// Whether an op changes its first operand by its second.
inline bool is_update(const Op& op) {
  return op.is(kStore) || op.is(kAtomic) || op.is(kSwapIf) || op.is(kAccumulate);
}

/// The type in which arithmetic on an element is done: at least 32 bits wide.
ElementType arithmetic_type(ElementType type);

/// Puts the user's line, which is the origin of a tile op, before the errors that leave `body`.
template <class Body>
decltype(auto) at_line_of(const Op& op, const Body& body) {
  return op.origins.empty() ? body() : with_context([&] { return op.origins[0]; }, body);
}

}  // namespace intarsia::kernel
