#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Splits the last iteration off a serial loop, where only that one needs the tests inside it. The others
/// then run with none, and in the last an inner loop stops where its test would fail. So a sum that was
/// padded to whole tiles becomes two partial sums into the same totals.
///
///     for (step < 16) for (k < 64) if (step * 64 + k < 961) ...
///     =>      for (step < 15) for (k < 64) ...;   for (k < 1) ...
///
/// A loop stays padded if a second copy of its body would cost more in code than the tests cost in time.
Function peel(const Function& kernel);

}  // namespace intarsia::kernel
