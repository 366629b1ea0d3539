#pragma once

#include <string_view>

#include "target/llvm/compile.h"

namespace intarsia::target {

/// Lays the sections of an ELF object, which holds one function, end to end, and resolves the references
/// between them. Throws if the code needs anything from outside, such as a library function.
MachineCode link(std::string_view object);

}  // namespace intarsia::target
