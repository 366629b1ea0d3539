#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/memory.h"
#include "runtime/program.h"
#include "runtime/thread_pool.h"

namespace intarsia::runtime {

/// A launch with its arguments resolved.
struct KernelCall {
  KernelFunction function = nullptr;
  std::vector<void*> buffers;
  std::vector<int64_t> sizes;
  int64_t blocks = 0;
  /// How many parts the work is worth cutting into. With fewer than 2, the calling thread does it all.
  int64_t useful_pieces = 0;
  /// Member `m` of the team uses `scratch + m * scratch_stride`.
  std::byte* scratch = nullptr;
  int64_t scratch_stride = 0;
};

/// One parallel region: the calling thread, which is member 0, and the workers that help it with a run.
///
/// A launch is cut into pieces, and each member gets a contiguous share of them, in member order. The same
/// part of an image thus goes to the same core in every layer. A member works through its share from the
/// front, and then steals from the back of the others'. The launch ends when its pieces are done, not when
/// all members arrive, so a worker that is asleep or has no processor holds nobody up.
class Team {
 public:
  /// Has up to `threads` members.
  explicit Team(int threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Runs every block of `call`. Returns 0, or a fault that the kernel raised.
  int32_t run(const KernelCall& call);

 private:
  /// The pieces [first, last).
  struct alignas(8) Range {
    int32_t first = 0, last = 0;
  };

  /// All that an idle member watches and a busy one needs, in one cache line.
  struct alignas(kCacheLine) Share {
    std::atomic<Range> unclaimed;
    std::atomic<bool> dismissed;
    // These may be read only while holding a claim, which keeps the launch from ending.
    const KernelCall* call = nullptr;
    int32_t pieces = 0;
  };

  void serve(size_t member);
  /// Runs pieces until none is unclaimed.
  void work(size_t member);
  /// Takes half of what is unclaimed: few calls while much is left, and fine ones towards the end.
  static Range claim(Share& share, bool from_front);

  std::vector<Share> shares_;
  std::vector<Worker*> workers_;
  alignas(kCacheLine) std::atomic<int32_t> unfinished_ = 0;
  std::atomic<int32_t> fault_ = 0;
};

}  // namespace intarsia::runtime
