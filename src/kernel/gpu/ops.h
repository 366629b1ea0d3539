#pragma once

#include "kernel/tile/ops.h"

/// The ops that stand for instructions of GPUs. Those of a warp need all its 32 threads, and mean what the
/// PTX manual says. They keep their operands in local buffers: the subscripts name the first element, and the
/// others follow it.
namespace intarsia::kernel {

/// What may be under way while a thread goes on.
enum class Work : uint8_t { Copies, Products };

/// How a factor of `wgmma` lies in shared memory: in swizzled panels of rows, as `choose_swizzles` lays them
/// out.
struct SharedMatrix {
  int64_t row_bytes = 0;  ///< Of a panel: 32, 64 or 128. It is 0 for a factor that is in registers.
  int64_t panel_bytes = 0;
  bool is_transposed = false;  ///< Whether K runs down the columns, and not along the rows.
};

/// The payload of a `group_mma`.
struct GroupProduct {
  static constexpr int64_t kThreads = 128, kRows = 64, kDepth = 16, kMostColumns = 256;

  int64_t columns;
  SharedMatrix a, b;

  static GroupProduct of(const Op& op);
  std::vector<int64_t> payload() const;
};

enum class MatrixOrder : uint8_t { Plain, Transposed };

/// Gives its axis the number of the block. It stands at the top level, and its extent is the size of the
/// grid.
extern const ir::OpDef kBlock;
/// Runs its region, whose asynchronous work of one kind forms one group.
extern const ir::OpDef kAsync;
/// Waits until only as many of this thread's groups as the payload says, the latest, are still under way. A
/// wait for products takes the local buffers that they use.
extern const ir::OpDef kWait;
/// `cp.async`: starts to copy its lanes, 4, 8 or 16 aligned bytes, to a shared buffer from an argument. Where
/// an optional mask, one bool, is false it reads nothing and writes zeros.
extern const ir::OpDef kCopyAsync;
/// `shfl.bfly`: its operand's value in the thread whose number differs from this one's in the bits of the
/// payload.
extern const ir::OpDef kExchange;
/// `ldmatrix`: loads as many matrices of 8 rows and 16 bytes as the payload says, to a local buffer from a
/// shared one. The subscripts of the latter give the row that this thread points at.
extern const ir::OpDef kLoadMatrices;
/// The `mma.sync` that the payload names. Takes C, to which it adds, then A and B.
extern const ir::OpDef kMma;
/// `wgmma`: as an `mma` of 16-bit floats by four warps, which starts in an asynchronous region. B, and
/// perhaps A, are shared, and their subscripts name the first element.
extern const ir::OpDef kGroupMma;

}  // namespace intarsia::kernel
