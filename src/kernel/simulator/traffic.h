#pragma once

#include "kernel/simulate.h"
#include "kernel/simulator/memory.h"

namespace intarsia::kernel::simulator {

inline constexpr int kWarp = 32;

/// Counts what accesses would cost on a GPU.
///
/// Shared memory has 32 banks, each of which gives one word of 4 bytes in a pass, to any number of threads.
/// So a warp whose threads each take 8 or 16 bytes is served by halves or by quarters, and only threads of
/// one such part can conflict. Global memory moves in sectors of 32 bytes.
class TrafficCounter {
 public:
  /// Adds one instruction, whose requests are in the order of their threads. Each request moves `bytes`, and
  /// those of one thread make up an access of `access_bytes`.
  void count(Traffic& traffic, const Buffer& buffer, std::span<const Request> requests, int bytes,
             int access_bytes);

 private:
  int64_t conflicts(const Buffer& buffer, std::span<const Request> requests, int bytes);
  int64_t sectors(std::span<const Request> requests);
  /// Whether this is the first sight of a word or a sector in the current round.
  bool is_new(int64_t unit);

  /// For each unit, the latest round that saw it.
  std::vector<uint64_t> seen_;
  uint64_t round_ = 0;
};

}  // namespace intarsia::kernel::simulator
