#pragma once

#include "kernel/tile/ops.h"
#include "machine/gpu.h"

namespace intarsia::kernel {

/// A way in which a block's threads can share a product.
struct ProductLayout {
  /// Null where each thread multiplies and adds by itself, and reads the factors from shared memory.
  const machine::MatrixInstruction* instruction = nullptr;
  /// Of `a[i, k]`, `b[j, k]` and `c[i, j]`.
  Partition a, b, c;

  /// Whether each four warps can do their part with one instruction, straight from shared memory.
  bool is_grouped = false;

  /// How a factor that is a fragment must be partitioned, if the instruction can take it from registers.
  std::optional<Partition> of_factor(const Op& gemm, size_t operand) const;
};

/// Best first. The last has no instruction.
std::vector<ProductLayout> product_layouts(const Op& gemm, const machine::Gpu& gpu, int64_t threads,
                                           WarpPolicy policy);

/// The best of `product_layouts` for sums that are partitioned already.
ProductLayout product_layout(const Op& gemm, const machine::Gpu& gpu, const Partition& sums);

/// For a spread loop that no fragment constrains: neighbouring threads make neighbouring accesses to the
/// arguments, as wide as their alignment allows, and few threads are idle.
Partition coalesced_partition(const Op& spread, int64_t threads);

}  // namespace intarsia::kernel
