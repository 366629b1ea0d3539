#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "index/partition.h"
#include "intarsia/element_type.h"

namespace intarsia::machine {

/// `c += a * b` by the threads of one warp, on tiles in their registers.
struct MatrixInstruction {
  std::string name;  ///< As PTX spells it.
  ElementType operand, sum;
  int64_t m, n, k;
  /// Of `a[m, k]`, `b[n, k]` and `c[m, n]`.
  index::Partition a, b, c;
};

/// What the compiler knows about a GPU.
struct Gpu {
  enum class Language : uint8_t { Wgsl, Cuda };

  std::string name;  ///< As `target=` spells it.
  Language language;

  int64_t most_threads;
  int64_t shared_bytes;
  int64_t most_buffers;

  /// The threads that can exchange registers, or 1.
  int64_t warp = 1;
  /// Whether a warp can load whole matrices from shared memory.
  bool has_matrix_load = false;
  /// Whether four warps can multiply tiles straight from shared memory.
  bool has_group_product = false;
  std::vector<MatrixInstruction> instructions = {};
  /// If it is not 0, the device ends a thread's loops once they have made so many trips in all.
  int64_t most_trips = 0;

  static constexpr int64_t kWidestAccess = 16;
  static constexpr int64_t kBanks = 32;
  static constexpr int64_t kBankBytes = 4;
};

/// WebGPU, by default with the limits that every adapter has.
Gpu webgpu(int64_t most_threads = 256, int64_t shared_bytes = 16 << 10, int64_t most_buffers = 8);
/// An NVIDIA GPU of a compute capability such as 90. Throws Unsupported below 80.
Gpu cuda(int capability);

/// Differs between any two descriptions that do.
std::string to_string(const Gpu& gpu);

}  // namespace intarsia::machine
