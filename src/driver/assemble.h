#pragma once

#include "driver/compilation.h"
#include "index/tape.h"
#include "runtime/program.h"

namespace intarsia::driver {

/// Generates the machine code, packs the constants, lays out the arena, and turns every size into registers.
runtime::Program assemble(const Compilation& compilation);

/// Makes the slots of a finished tape the program's registers.
void set_size_steps(runtime::Program& program, const index::Tape& tape);

}  // namespace intarsia::driver
