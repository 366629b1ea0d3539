#pragma once

#include "plan/plan.h"

namespace intarsia::plan {

/// Divides a graph, whose destinations are isolated, into kernels.
///
/// A reduction takes in the elementwise ops after it, up to the last one on which all that it has taken in
/// converges. If it runs along the rows of memory, those ops may also spread its result back over the row and
/// reduce again, which makes a softmax or a normalisation one kernel. Any other op joins the kernel of its
/// users, unless they would compute its elements many times.
std::vector<Group> fuse(const Plan& plan);

/// A kernel for each op.
std::vector<Group> separate(const Plan& plan);

}  // namespace intarsia::plan
