#pragma once

#include <string>

#include "kernel/simulate.h"

namespace intarsia::driver {

/// The totals, then an entry for each source line and kind of memory ("global" or "shared"):
///
///     {"bank_conflicts": 31, "barriers": 1, "mma": 0, "lines": [
///       {"line": "transpose.py:12", "memory": "shared", "accesses": 1, "bank_conflicts": 31, "sectors": 0}]}
std::string to_json(const kernel::SimulationReport& report);

}  // namespace intarsia::driver
