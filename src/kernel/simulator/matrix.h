#pragma once

#include <string_view>

#include "intarsia/element_type.h"

namespace intarsia::kernel::simulator {

/// An `mma.sync`, as the PTX manual describes it under "Matrix Fragments". It is written down apart from the
/// compiler's table of instructions, so that each checks the other.
struct Mma {
  struct Position {
    int row, column;
  };
  /// Where element `i` of the fragment of a warp's thread `lane` lies in its matrix.
  using Fragment = Position (*)(int lane, int i);

  std::string_view name;
  ElementType operand, sum;
  int m, n, k;
  /// Of `a[m, k]`, `b[k, n]` and `c[m, n]`.
  Fragment a, b, c;
};

/// Throws InternalError for an instruction that the simulator does not know.
const Mma& find_mma(std::string_view name);

}  // namespace intarsia::kernel::simulator
