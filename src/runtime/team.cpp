#include "runtime/team.h"

#include <algorithm>
#include <atomic>

#include "runtime/memory.h"
#include "runtime/processor.h"

namespace intarsia::runtime {
namespace {

/// Finer pieces would balance little better, and would cut the kernel's runs of blocks shorter.
constexpr int64_t kMostPiecesPerMember = 32;

/// About 100 microseconds. The last pieces of a launch are nearly always running, and a caller that yields to
/// another process loses milliseconds.
constexpr int kSpinsAtBarrier = 4096;

int32_t run_kernel(const void* self, size_t member, int64_t start, int64_t first, int64_t last) {
  const auto& call = *static_cast<const KernelCall*>(self);
  return call.run(call.scratch + member * call.scratch_stride, start, first, last);
}

/// Where part `index` begins when `total` is cut into `parts` nearly equal ones.
int64_t boundary(int64_t total, int64_t parts, int64_t index) {
  return total / parts * index + total % parts * index / parts;
}

/// The pieces [first, last).
struct alignas(8) Range {
  int32_t first = 0, last = 0;

  bool empty() const { return first == last; }
};

}  // namespace

int32_t KernelCall::run(std::byte* own_scratch, int64_t start, int64_t first, int64_t last) const {
  const KernelFloatMode mode;
  return function(buffers.data(), sizes.data(), start, first, last, own_scratch);
}

/// All that an idle member watches and a busy one needs, in one cache line.
struct alignas(kCacheLine) Team::Share {
  std::atomic<Range> unclaimed;
  std::atomic<bool> dismissed;
  // These may be read only while holding a claim, which keeps the launch from ending.
  Job job;
  int32_t pieces = 0;

  /// Takes half of what is unclaimed: few calls while much is left, and fine ones towards the end.
  Range claim(bool from_front) {
    for (Range seen = unclaimed.load(std::memory_order_relaxed); !seen.empty();) {
      const int32_t count = (seen.last - seen.first + 1) / 2;
      const int32_t cut = from_front ? seen.first + count : seen.last - count;
      const Range front = {seen.first, cut};
      const Range back = {cut, seen.last};
      if (unclaimed.compare_exchange_weak(seen, from_front ? back : front, std::memory_order_acquire,
                                          std::memory_order_relaxed)) {
        return from_front ? front : back;
      }
    }
    return {};
  }
};

/// Where the caller posts each launch, and the members claim its pieces.
class Team::Board {
 public:
  explicit Board(size_t members) : shares_(members) {}

  /// The caller's part in a launch that is shared among the first `members`. Returns when all is done.
  int32_t lead(const Job& job, int64_t members, int32_t pieces) {
    fault_.store(0, std::memory_order_relaxed);
    unfinished_.store(pieces, std::memory_order_relaxed);
    for (int64_t member = 0; member < members; ++member) {
      Share& share = shares_[member];
      share.job = job;
      share.pieces = pieces;
      share.unclaimed.store({static_cast<int32_t>(boundary(pieces, members, member)),
                             static_cast<int32_t>(boundary(pieces, members, member + 1))},
                            std::memory_order_release);
    }
    work(0);
    for (Backoff backoff(kSpinsAtBarrier); unfinished_.load(std::memory_order_acquire) != 0;) backoff.wait();
    return fault_.load(std::memory_order_relaxed);
  }

  /// A worker's part in the whole run.
  void serve(size_t member) {
    const Share& share = shares_[member];
    for (Backoff backoff; !share.dismissed.load(std::memory_order_relaxed);) {
      if (share.unclaimed.load(std::memory_order_relaxed).empty()) {
        backoff.wait();
      } else {
        work(member);
        backoff = Backoff();
      }
    }
  }

  void dismiss() {
    for (Share& share : shares_) share.dismissed.store(true, std::memory_order_relaxed);
  }

 private:
  /// Runs pieces until none is unclaimed.
  void work(size_t member) {
    for (size_t distance = 0; distance < shares_.size(); ++distance) {
      Share& share = shares_[(member + distance) % shares_.size()];
      const bool own = distance == 0;
      int32_t done = 0;
      Range run;
      for (Range range = share.claim(own); !range.empty(); range = share.claim(own)) {
        const Job job = share.job;
        const auto block = [&](int32_t piece) { return boundary(job.blocks, share.pieces, piece); };
        // The launch cannot end before `done` is reported, so `run` belongs to this one.
        run = {done > 0 && run.last == range.first ? run.first : range.first, range.last};
        const int32_t fault =
            job.run(job.self, member, block(run.first), block(range.first), block(range.last));
        if (fault != 0) fault_.store(fault, std::memory_order_relaxed);
        done += range.last - range.first;
      }
      if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
    }
  }

  std::vector<Share> shares_;
  alignas(kCacheLine) std::atomic<int32_t> unfinished_ = 0;
  std::atomic<int32_t> fault_ = 0;
};

// Delegating makes the destructor run, and dismiss the workers, if a later offer throws.
Team::Team(int threads) : Team() {
  if (threads > 1) workers_ = Worker::hire(threads - 1);
  if (workers_.empty()) return;
  board_ = std::make_shared<Board>(workers_.size() + 1);
  for (size_t member = 1; member <= workers_.size(); ++member) {
    workers_[member - 1]->offer([board = board_, member] { board->serve(member); });
  }
}

Team::~Team() {
  if (board_) board_->dismiss();
}

int32_t Team::run(const KernelCall& call) {
  return share({run_kernel, &call, call.blocks}, call.useful_pieces);
}

int32_t Team::share(const Job& job, int64_t useful_pieces) {
  if (job.blocks <= 0) return 0;
  const int64_t members = std::min({size(), useful_pieces, job.blocks});
  if (members <= 1) return job.run(job.self, 0, 0, 0, job.blocks);

  const int64_t per_member = std::min(useful_pieces / members, kMostPiecesPerMember);
  return board_->lead(job, members, static_cast<int32_t>(std::min(members * per_member, job.blocks)));
}

}  // namespace intarsia::runtime
