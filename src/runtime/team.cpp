#include "runtime/team.h"

#include <algorithm>

#include "runtime/processor.h"

namespace intarsia::runtime {
namespace {

/// Finer pieces would balance little better, and would cut the kernel's runs of blocks shorter.
constexpr int64_t kMostPiecesPerMember = 32;

int32_t run_blocks(const KernelCall& call, size_t member, int64_t first, int64_t last) {
  const KernelFloatMode mode;
  return call.function(call.buffers.data(), call.sizes.data(), first, last,
                       call.scratch + member * call.scratch_stride);
}

/// Where part `index` begins when `total` is cut into `parts` nearly equal ones.
int64_t boundary(int64_t total, int64_t parts, int64_t index) {
  return total / parts * index + total % parts * index / parts;
}

}  // namespace

Team::Team(int threads) {
  if (threads <= 1) return;
  shares_ = std::vector<Share>(threads);
  workers_ = Worker::hire(threads - 1);
  for (size_t member = 1; member <= workers_.size(); ++member) {
    workers_[member - 1]->offer([this, member] { serve(member); });
  }
}

Team::~Team() {
  for (Share& share : shares_) share.dismissed.store(true, std::memory_order_relaxed);
  for (Worker* worker : workers_) worker->release();
}

int32_t Team::run(const KernelCall& call) {
  if (call.blocks <= 0) return 0;
  const int64_t members = std::min({std::ssize(workers_) + 1, call.useful_pieces, call.blocks});
  if (members <= 1) return run_blocks(call, 0, 0, call.blocks);

  const int64_t per_member = std::min(call.useful_pieces / members, kMostPiecesPerMember);
  const auto pieces = static_cast<int32_t>(std::min(members * per_member, call.blocks));
  fault_.store(0, std::memory_order_relaxed);
  unfinished_.store(pieces, std::memory_order_relaxed);
  for (int64_t member = 0; member < members; ++member) {
    Share& share = shares_[member];
    share.call = &call;
    share.pieces = pieces;
    share.unclaimed.store({static_cast<int32_t>(boundary(pieces, members, member)),
                           static_cast<int32_t>(boundary(pieces, members, member + 1))},
                          std::memory_order_release);
  }

  work(0);
  for (Backoff backoff; unfinished_.load(std::memory_order_acquire) != 0;) backoff.wait();
  return fault_.load(std::memory_order_relaxed);
}

void Team::serve(size_t member) {
  const Share& share = shares_[member];
  for (Backoff backoff; !share.dismissed.load(std::memory_order_relaxed);) {
    if (const Range range = share.unclaimed.load(std::memory_order_relaxed); range.first == range.last) {
      backoff.wait();
    } else {
      work(member);
      backoff = {};
    }
  }
}

void Team::work(size_t member) {
  const size_t members = workers_.size() + 1;
  for (size_t distance = 0; distance < members; ++distance) {
    Share& share = shares_[(member + distance) % members];
    int32_t done = 0;
    while (true) {
      const auto [first, last] = claim(share, distance == 0);
      if (first == last) break;
      const KernelCall& call = *share.call;
      const int32_t fault = run_blocks(call, member, boundary(call.blocks, share.pieces, first),
                                       boundary(call.blocks, share.pieces, last));
      if (fault != 0) fault_.store(fault, std::memory_order_relaxed);
      done += last - first;
    }
    if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
  }
}

Team::Range Team::claim(Share& share, bool from_front) {
  Range seen = share.unclaimed.load(std::memory_order_relaxed);
  while (seen.first != seen.last) {
    const int32_t count = (seen.last - seen.first + 1) / 2;
    const int32_t cut = from_front ? seen.first + count : seen.last - count;
    const Range front = {seen.first, cut};
    const Range back = {cut, seen.last};
    if (share.unclaimed.compare_exchange_weak(seen, from_front ? back : front, std::memory_order_acquire,
                                              std::memory_order_relaxed)) {
      return from_front ? front : back;
    }
  }
  return {};
}

}  // namespace intarsia::runtime
