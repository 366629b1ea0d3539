#pragma once

#include <algorithm>
#include <string>

#include "machine/cpu.h"
#include "runtime/processor.h"

namespace intarsia::test {

inline machine::Cpu cpu_of(const std::string& target) {
  return machine::find_cpu(target, runtime::has_feature);
}

inline bool host_runs(const std::string& target) {
  return std::ranges::all_of(cpu_of(target).features, runtime::has_feature);
}

}  // namespace intarsia::test
