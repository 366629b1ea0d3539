#pragma once

#include "plan/plan.h"

namespace intarsia::plan {

/// Orders the axes of every tensor, by a rule that reads only index maps. Inputs and outputs are row-major.
///
/// A contraction puts innermost the last axis that indexes its second operand, because vectors along that
/// axis multiply a row of that operand by one element of the first: channels last for a convolution, and
/// row-major for a matrix product. If the operand is computed and has no such rows, a copy that has them is
/// added. Every other op follows its largest operand.
Plan assign_layouts(const Function& graph);

/// Makes every tensor row-major.
Plan row_major_layouts(const Function& graph);

/// How far apart in memory an operand's elements are along an axis of its op: 0 if the axis is unused, and
/// the shortest step if the steps are uneven.
int64_t step_along(const ir::Operand& operand, const Variable& axis, const Layout& layout,
                   const NominalSizes& nominal);

}  // namespace intarsia::plan
