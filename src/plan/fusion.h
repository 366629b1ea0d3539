#pragma once

#include "plan/plan.h"

namespace intarsia::plan {

/// Divides a graph into groups, in an order in which they can run. Their places are yet to be chosen.
///
/// A reduction takes in the elementwise ops and the invertible views after it, up to the last one on which
/// all that it has taken in converges. If it reads each element once, those ops may also spread its result
/// back over the reduced axes and reduce again, which makes a softmax or a normalisation one kernel. Any
/// other op joins the group of its users, unless they would compute its elements many times.
std::vector<Group> fuse(const Function& graph);

/// A group for each op.
std::vector<Group> separate(const Function& graph);

}  // namespace intarsia::plan
