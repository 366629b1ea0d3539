#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "runtime/executor.h"
#include "runtime/fixtures.h"
#include "runtime/team.h"
#include "runtime/thread_count.h"

namespace intarsia::runtime::fixtures {
namespace {

int32_t count_visits(void* const* buffers, const int64_t*, int64_t, int64_t first, int64_t last, void*) {
  for (int64_t block = first; block < last; ++block) ++static_cast<int*>(buffers[0])[block];
  return 0;
}

/// Returns only once `sizes[0]` threads are inside it, and marks each one's scratch with its first block.
int32_t meet(void* const* buffers, const int64_t* sizes, int64_t, int64_t first, int64_t, void* scratch) {
  auto& arrived = *static_cast<std::atomic<int>*>(buffers[0]);
  *static_cast<int64_t*>(scratch) = first;
  for (++arrived; arrived < sizes[0];) std::this_thread::yield();
  return 0;
}

/// The blocks [start, last) that one thread has run without a break.
struct Streak {
  int64_t start = -1, last = -1;
};

/// Keeps a Streak in scratch. Faults if `start` claims blocks that did not leave their state there, and
/// counts in `buffers[0]` the calls that it lets resume.
int32_t check_start(void* const* buffers, const int64_t*, int64_t start, int64_t first, int64_t last,
                    void* scratch) {
  Streak& streak = *static_cast<Streak*>(scratch);
  const bool follows_on = streak.last == first;
  const bool is_true = start == first || (start < first && follows_on && start >= streak.start);
  *static_cast<std::atomic<int>*>(buffers[0]) += start < first;
  streak = {follows_on ? streak.start : first, last};
  std::this_thread::yield();  // So that others get to steal.
  return is_true ? 0 : 1;
}

/// The block that each member of a team ran, when all must run one at the same time.
std::vector<int64_t> blocks_by_member(int threads) {
  std::atomic<int> arrived = 0;
  std::vector<int64_t> blocks(threads, -1);
  Team(threads).run({meet,
                     {&arrived},
                     {threads},
                     threads,
                     threads,
                     reinterpret_cast<std::byte*>(blocks.data()),
                     sizeof(int64_t)});
  return blocks;
}

bool runs_right(const Executor& executor, int64_t rows) {
  const Tensor x = counting({rows, kWidth});
  return values(executor.run({&x, 1})[0]) == example_result(x);
}

TEST(Team, RunsEveryBlockOnce) {
  for (const int threads : {1, 2, 3, 7}) {
    Team team(threads);
    for (int64_t blocks = 0; blocks < 300; ++blocks) {
      for (const int64_t pieces : {0, 2, 5, 64, 100'000}) {
        std::vector<int> visits(blocks);
        ASSERT_EQ(team.run({count_visits, {visits.data()}, {}, blocks, pieces}), 0);
        ASSERT_EQ(visits, std::vector<int>(blocks, 1)) << pieces << " pieces on " << threads << " threads";
      }
    }
  }
}

TEST(Team, TellsAKernelWhichBlocksItsScratchHasSeen) {
  for (const int threads : {1, 2, 3, 7}) {
    Team team(threads);
    std::atomic<int> resumed = 0;
    for (int64_t blocks = 1; blocks < 200; blocks += 7) {
      for (const int64_t pieces : {0, 5, 64, 100'000}) {
        std::vector<Streak> scratch(threads);
        auto* bytes = reinterpret_cast<std::byte*>(scratch.data());
        ASSERT_EQ(team.run({check_start, {&resumed}, {}, blocks, pieces, bytes, sizeof(Streak)}), 0)
            << blocks << " blocks in " << pieces << " pieces on " << threads << " threads";
      }
    }
    EXPECT_EQ(resumed > 0, threads > 1) << "a share is run in several calls, each resuming the last";
  }
}

TEST(Team, SharesBlocksInMemberOrder) {
  EXPECT_THAT(blocks_by_member(5), testing::ElementsAre(0, 1, 2, 3, 4));
}

TEST(Team, WakesSleepingWorkers) {
  blocks_by_member(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  EXPECT_THAT(blocks_by_member(3), testing::ElementsAre(0, 1, 2));
}

TEST(Threads, ManyCallersShareOneExecutor) {
  const Executor executor(example_program(), 3);
  std::vector<std::jthread> callers;
  callers.reserve(16);
  for (int caller = 0; caller < 16; ++caller) {
    callers.emplace_back([&executor, caller] {
      for (int call = 0; call < 100; ++call) EXPECT_TRUE(runs_right(executor, 1 + 40 * caller + call % 3));
    });
  }
}

TEST(Threads, AChildForkedDuringARunGetsWorkersOfItsOwn) {
  const Executor executor(example_program(), 3);
  const Tensor x = counting({500, kWidth});
  int status = -1;
  // Another thread forks while this one is between two launches, holding a workspace and the workers.
  executor.run({&x, 1}, [&](const LaunchEvent& event) {
    if (event.launch != 0) return;
    std::thread([&] {
      const pid_t child = fork();
      if (child == 0) {
        alarm(60);
        _exit(runs_right(executor, 500) && blocks_by_member(3).back() == 2 ? 0 : 1);
      }
      waitpid(child, &status, 0);
    }).join();
  });
  EXPECT_EQ(status, 0);
}

TEST(ThreadCount, MustBePositive) {
  EXPECT_EQ(thread_count(7), 7);
  EXPECT_GE(thread_count(std::nullopt), 1);
  EXPECT_THAT([] { thread_count(0); }, refuses_with("threads must be from 1 to 1024, got 0"));
}

using CgroupQuota = WithFolder;

TEST_F(CgroupQuota, IsTheTightestAmongTheAncestors) {
  EXPECT_EQ(cgroup_quota(folder_), std::nullopt);
  write_text(folder_ / "proc/self/cgroup", "0::/pods/one\n");
  write_text(folder_ / "sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_quota(folder_), std::nullopt);
  write_text(folder_ / "sys/fs/cgroup/cpu.max", "800000 100000\n");
  write_text(folder_ / "sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_quota(folder_), 3);
}

TEST_F(CgroupQuota, IsFoundInAVersion1Container) {
  write_text(folder_ / "proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/abc\n");
  write_text(folder_ / "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write_text(folder_ / "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_quota(folder_), std::nullopt);
  write_text(folder_ / "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cgroup_quota(folder_), 1);
}

}  // namespace
}  // namespace intarsia::runtime::fixtures
