#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// A new shape for a buffer, and a map from its old subscripts to the new. The map may use variables that are
/// in scope at all its accesses.
struct Arrangement {
  Exprs shape;
  IndexMap map;
};

/// Moves the elements of some buffers, which become row-major.
Function rearrange(const Function& kernel, const ir::ValueMap<Arrangement>& arrangements);

/// The position in memory of what an operand indexes.
inline Expr offset_of(const ir::Operand& operand) {
  return operand.value->get<Layout>().offset(operand.value->shape(), operand.map->results);
}

}  // namespace intarsia::kernel
