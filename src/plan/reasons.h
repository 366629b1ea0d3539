#pragma once

#include "plan/plan.h"

namespace intarsia::plan {

/// For each chain, sentences that tell a user why it holds what it does, and why its result goes to memory.
std::vector<std::vector<std::string>> explain(const Plan& plan);

}  // namespace intarsia::plan
