#include "runtime/thread_count.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>

#include "support/arithmetic.h"
#include "support/error.h"

namespace intarsia::runtime {
namespace {

namespace fs = std::filesystem;

/// The limit that one cgroup sets, in the files of either version.
std::optional<int> quota_in(const fs::path& group) {
  // "No limit" reads "max" in version 2, which leaves these at 0, and -1 in version 1.
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream both(group / "cpu.max"); both) {
    both >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>(ceil_div(quota, period), kMostThreads);
}

int affinity_count() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

std::optional<int> cgroup_quota(const fs::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line reads "number:controllers:path". Version 2 lists no controllers.
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    if (!controllers.empty() && !("," + controllers + ",").contains(",cpu,")) continue;
    const fs::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    // Every ancestor's limit applies, and a container sees its own group at the top of the mount.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_in(mount / group)) least = std::min(*quota, least.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return least;
}

int available_processors() { return std::clamp(affinity_count(), 1, cgroup_quota().value_or(kMostThreads)); }

int thread_count(std::optional<int> requested) {
  if (!requested) return available_processors();
  check<InvalidInput>(*requested >= 1 && *requested <= kMostThreads, "threads must be from 1 to {}, got {}",
                      kMostThreads, *requested);
  return *requested;
}

}  // namespace intarsia::runtime
