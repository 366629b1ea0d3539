#pragma once

#include <cstddef>
#include <functional>

namespace intarsia::driver {

/// Calls `body` for each number below `count`, on as many threads as the process may use. If calls throw, the
/// error of the lowest number is rethrown, so that it does not depend on timing.
void parallel_for(size_t count, const std::function<void(size_t)>& body);

}  // namespace intarsia::driver
