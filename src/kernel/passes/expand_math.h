#pragma once

#include <set>

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Replaces exp, exp2, log, erf, tanh, sin and cos by arithmetic, so that they vectorise and need no library.
/// Each is within a relative 1e-6 of the true value, except that results of exp and exp2 below 2e-38 are 0,
/// and that past 1e6 a sine or cosine may be off by 1e-14 of its angle. Throws Unsupported for float64.
Function expand_math(const Function& kernel);
/// The same for a target that has some of them.
Function expand_math_except(const Function& kernel, const std::set<Scalar>& native);

}  // namespace intarsia::kernel
