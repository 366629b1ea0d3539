#pragma once

#include <set>

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Replaces exp, log, erf and tanh by arithmetic, so that they vectorise and need no library. Each is within
/// a relative 1e-6 of the true value, except that exp gives 0 for results below 2e-38. Throws Unsupported
/// for float64.
Function expand_math(const Function& kernel);
/// The same for a target that has some of them.
Function expand_math_except(const Function& kernel, const std::set<Scalar>& native);

}  // namespace intarsia::kernel
