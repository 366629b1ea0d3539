#pragma once

#include "plan/plan.h"

namespace intarsia::plan {

/// A group that copies `tensor`.
Group copy_of(const Value& tensor);

/// If a group only rearranges one tensor, the map from its result to that tensor.
std::optional<IndexMap> rearrangement(const Group& group);

/// Whether such a group, reading one place and writing another, would leave every byte where it was.
bool moves_nothing(const Group& group, const IndexMap& map, const Place& from, const Place& to);

/// Drops the groups that move nothing, and records that their two buffers are one. Needs a chain for each
/// group.
void drop_idle_copies(Plan& plan);

}  // namespace intarsia::plan
