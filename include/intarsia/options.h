#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace intarsia {

struct CompileOptions {
  /// "cpu" for this processor, or "cpu:avx2" or "cpu:avx512".
  std::string target = "cpu";
  /// By default, what the affinity mask and the cgroup quota allow. Never changes the code or the results.
  std::optional<int> threads;
  /// Fixes the sizes that the model leaves free, by input name.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// Names from `optimizations()` to turn off.
  std::set<std::string> disable;
  /// Whether to use the compile cache on disk.
  bool cache = true;
};

/// The names that `CompileOptions::disable` accepts.
std::vector<std::string> optimizations();

}  // namespace intarsia
