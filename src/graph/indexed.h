#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// Arithmetic on tensors as one op reads them. Every operand's map has that op's axes as its domain, and each
/// result is an operand of the same kind. It is stored along only those axes on which it depends, so the
/// product of a scalar and a scale for each channel stays as small as the scale.

/// `operand` of the op that `outer` reads, as the reader of `outer` sees it.
Operand through(const Operand& outer, size_t operand);

Operand apply(ir::Builder& builder, Scalar function, const std::vector<Operand>& operands,
              std::optional<ElementType> result = {});

/// The int32 sum over the axes `summed`, at the points where the map is defined.
///
/// A window's padding makes the sum depend on the position, but only near an edge. Such sums are stored once
/// for each distance from each edge, so those of constant weights are a small constant even if the sizes are
/// free.
Operand sum_over(ir::Builder& builder, const Operand& operand, std::span<const Variable> summed);

/// Whether the subscripts provably lie in the tensor, even where the map is undefined.
bool stays_inside(const Operand& operand);

}  // namespace intarsia::graph
