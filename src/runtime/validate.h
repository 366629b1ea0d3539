#pragma once

#include "runtime/program.h"

namespace intarsia::runtime {

/// Throws an InternalError that names the broken rule, unless every index in the program is in range and
/// each free size of an input has a register that nothing else writes. What the kernels do is not checked.
void validate(const Program& program);

}  // namespace intarsia::runtime
