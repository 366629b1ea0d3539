#pragma once

#include <filesystem>
#include <optional>

namespace intarsia::runtime {

constexpr int kMostThreads = 1024;

/// The processors' worth of time that this process's cgroups allow, rounded up, if they set a limit.
/// `root` is the folder that holds proc and sys.
std::optional<int> cgroup_quota(const std::filesystem::path& root = "/");

/// What the affinity mask and the cgroup quota allow.
int available_processors();

/// Checks a requested number of threads, or supplies the default.
int thread_count(std::optional<int> requested);

}  // namespace intarsia::runtime
