#include "kernel/simulator/traffic.h"

#include <algorithm>
#include <utility>

namespace intarsia::kernel::simulator {
namespace {

constexpr int kBanks = 32;
constexpr int kBankBytes = 4;
constexpr int kSectorBytes = 32;

/// Calls `visit` with the requests of each aligned group of threads that has any.
template <class Visit>
void for_each_group(std::span<const Request> requests, int threads, const Visit& visit) {
  while (!requests.empty()) {
    const int end = (requests[0].thread / threads + 1) * threads;
    const size_t count = std::ranges::lower_bound(requests, end, {}, &Request::thread) - requests.begin();
    visit(requests.first(count));
    requests = requests.subspan(count);
  }
}

}  // namespace

bool TrafficCounter::is_new(int64_t unit) {
  if (unit >= std::ssize(seen_)) seen_.resize(unit + 1);
  return std::exchange(seen_[unit], round_) != round_;
}

int64_t TrafficCounter::conflicts(const Buffer& buffer, std::span<const Request> requests, int bytes) {
  ++round_;
  std::array<int, kBanks> words{};
  for (const Request& request : requests) {
    const int64_t address = buffer.start() + request.address;
    for (int64_t word = address / kBankBytes; word * kBankBytes < address + bytes; ++word) {
      words[word % kBanks] += is_new(word);
    }
  }
  return std::ranges::max(words) - 1;
}

int64_t TrafficCounter::sectors(std::span<const Request> requests) {
  ++round_;
  int64_t count = 0;
  for (const Request& request : requests) count += is_new(request.address / kSectorBytes);
  return count;
}

void TrafficCounter::count(Traffic& traffic, const Buffer& buffer, std::span<const Request> requests,
                           int bytes, int access_bytes) {
  const int served_together = std::min(kWarp, kBanks * kBankBytes / access_bytes);
  for_each_group(requests, kWarp, [&](std::span<const Request> warp) {
    ++traffic.accesses;
    if (is_argument(buffer.op())) {
      traffic.sectors += sectors(warp);
      return;
    }
    for_each_group(warp, served_together, [&](std::span<const Request> part) {
      traffic.bank_conflicts += conflicts(buffer, part, bytes);
    });
  });
}

}  // namespace intarsia::kernel::simulator
