#pragma once

#include "driver/compilation.h"
#include "runtime/program.h"

namespace intarsia::driver {

/// Generates the machine code, packs the constants, lays out the arena, and turns every size into registers.
runtime::Program assemble(const Compilation& compilation);

}  // namespace intarsia::driver
