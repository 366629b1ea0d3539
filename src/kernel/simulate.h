#pragma once

#include <map>

#include "kernel/ops.h"

namespace intarsia::kernel {

enum class MemorySpace : uint8_t { Global, Shared };

/// What some accesses to one kind of memory cost.
struct Traffic {
  /// One for each warp that takes part in an instruction.
  int64_t accesses = 0;
  /// The passes over the banks of shared memory, beyond the least that accesses of that width need.
  int64_t bank_conflicts = 0;
  /// The aligned runs of 32 bytes of global memory that each access touches.
  int64_t sectors = 0;

  bool operator==(const Traffic&) const = default;
};

/// What the blocks of GPU kernels did, in sum.
struct SimulationReport {
  /// By source line, which is an op's first origin or empty.
  std::map<std::pair<std::string, MemorySpace>, Traffic> lines;
  int64_t barriers = 0;  ///< One each time that a block passes one.
  int64_t mma = 0;       ///< One each time that a warp runs one.

  int64_t bank_conflicts() const;
  SimulationReport& operator+=(const SimulationReport& other);
};

/// Runs a kernel at any stage of lowering, and so says what its passes must keep.
///
/// A kernel with no `thread` op has one thread. With one but no `block` op it is in tile form, where
/// statements take effect in order. With a `block` op it is in GPU form, where only barriers order threads.
/// Only that form is searched for races, and fills the report.
///
/// `arguments` hold the stored elements of its argument buffers, and `sizes` the values of its sizes. A
/// buffer of 32-bit integers also takes a tensor of another type, as its bytes padded to whole words.
///
/// Throws InvalidInput if a bind fails, and InternalError if the kernel leaves a buffer or misaligns a
/// vector. The following are InvalidInput where a kernel with threads has origins, which are the user's
/// lines, and InternalError elsewhere:
/// - an unspecified value (uninitialised, or from a masked load) reaches an argument, a branch, a mask or a
///   bind;
/// - threads or blocks race, or use the target of an asynchronous copy too early;
/// - only some of the threads reach an op that needs a whole block or warp.
SimulationReport simulate(const Function& kernel, std::span<const Tensor> arguments,
                          std::span<const int64_t> sizes);

}  // namespace intarsia::kernel
