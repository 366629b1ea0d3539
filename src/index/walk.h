#pragma once

#include <functional>

#include "index/map.h"

namespace intarsia::index {

/// Points along which every result of a map grows evenly.
struct Run {
  int64_t length = 0;
  std::vector<int64_t> starts, strides;

  /// A result of the map at a point of the run.
  int64_t at(size_t result, int64_t step) const { return starts[result] + step * strides[result]; }
};

/// Visits each point at which `map` is defined once, in runs that are as long as it can find and in no
/// promised order. The map has no parameters.
void walk(const IndexMap& map, const std::function<void(const Run&)>& visit);

}  // namespace intarsia::index
