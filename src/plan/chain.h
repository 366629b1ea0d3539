#pragma once

#include "machine/cpu.h"
#include "plan/plan.h"

namespace intarsia::plan {

/// Joins neighbouring groups where the tensor between them would not stay in cache, and the second needs only
/// a few of its rows at a time: an expansion and its depthwise convolution, or a convolution and its pooling.
/// The rows in flight and the weights of a whole chain must fit the cache. Needs a chain for each group.
void join_chains(Plan& plan, const machine::Cpu& cpu);

}  // namespace intarsia::plan
