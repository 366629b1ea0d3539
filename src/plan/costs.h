#pragma once

#include <functional>

#include "plan/plan.h"

namespace intarsia::plan {

/// What a schedule expects a group to cost, for each of the ways in which it could run it.
struct GroupCosts {
  /// Apart from memory accesses.
  std::vector<double> work;
  /// Of the accesses to one of the group's inputs or to its root, if that lay at the given place.
  std::function<std::vector<double>(const Value& tensor, const Place& place)> accesses;
};

/// The group has no places yet, and outlives the result.
using CostModel = std::function<GroupCosts(const Group&)>;

}  // namespace intarsia::plan
