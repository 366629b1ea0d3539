#pragma once

#include "machine/cpu.h"
#include "plan/costs.h"

namespace intarsia::plan {

/// The layouts, besides any that are pinned, among which to choose for a tensor. Row-major comes first.
using Candidates = std::function<std::vector<Layout>(const ir::Type&)>;

/// Row-major; each other axis innermost; and those with the innermost axis padded to whole vectors.
Candidates vector_layouts(const machine::Cpu& cpu);
Candidates row_major_only();

/// Gives every tensor that reaches memory a place, at the least total cost, and returns a chain for each
/// group.
///
/// There is a variable for each tensor's layout and one for the way in which each group runs, and a cost
/// between them for each access. So no op has a rule of its own: any kernel may read one layout and write
/// another. The pieces of a concatenation share its variable. Where a pin, an output or the products that
/// read a tensor are better served by a second layout, one conversion is added for them all.
std::vector<Chain> assign_layouts(const Function& graph, std::vector<Group> groups,
                                  const Candidates& candidates, const CostModel& costs);

}  // namespace intarsia::plan
