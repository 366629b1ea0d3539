#pragma once

#include <string>

namespace intarsia::driver {

/// The linker's hash of the program or library that holds the compiler, which changes with any of its code.
/// Empty if it was linked without one.
std::string build_id();

}  // namespace intarsia::driver
