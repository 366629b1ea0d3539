#pragma once

#include <string>
#include <vector>

namespace intarsia::cli {

/// The `intarsia` command, given the arguments after its name. The executable and the Python package share
/// it. Returns the exit status: 0, 1 for a failure, or 2 for a wrong call.
int execute(std::vector<std::string> arguments);

}  // namespace intarsia::cli
