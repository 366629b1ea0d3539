#include "kernel/simulator/races.h"

#include <algorithm>

namespace intarsia::kernel::simulator {
namespace {

bool conflicts(Use earlier, Use later, bool changes) {
  if (earlier == Use::Write && later == Use::Write) return changes;
  if (earlier == Use::Write || later == Use::Write) return true;
  return (earlier == Use::Read && later == Use::Update) || (earlier == Use::Update && later == Use::Read);
}

}  // namespace

void RaceDetector::cover(int64_t end, int width) {
  size_ = std::max(size_, end);
  shift_ = std::min(shift_, std::countr_zero(static_cast<unsigned>(width)));
}

const Witness* RaceDetector::find_unordered(Use use, int64_t unit, const Witness& now) const {
  for (const Witness& earlier : uses_[static_cast<int>(use)][unit]) {
    if (earlier.epoch == now.epoch && earlier.thread != now.thread) return &earlier;
    if (outlives_blocks_ && earlier.op && earlier.block != now.block) return &earlier;
  }
  return nullptr;
}

void RaceDetector::record(Use use, int64_t unit, const Witness& now) {
  std::vector<Witnesses>& units = uses_[static_cast<int>(use)];
  if (units.empty()) units.resize(unit_count());
  auto& [first, second] = units[unit];
  // A witness from an earlier block is unordered with everything that is still to come.
  if (outlives_blocks_ && first.op && first.block != now.block) return;
  (first.epoch == now.epoch && first.thread != now.thread ? second : first) = now;
}

std::optional<Race> RaceDetector::note(int64_t address, int bytes, Use use, const Witness& now,
                                       bool changes) {
  for (int64_t unit = address >> shift_; unit <= (address + bytes - 1) >> shift_; ++unit) {
    if (!copies_.empty() && copies_[unit].count > 0 && conflicts(Use::Write, use, changes)) {
      return Race{copies_[unit].latest, Use::Write, true};
    }
    for (const Use earlier : {Use::Write, Use::Read, Use::Update, Use::Merge}) {
      if (uses_[static_cast<int>(earlier)].empty() || !conflicts(earlier, use, changes)) continue;
      if (const Witness* witness = find_unordered(earlier, unit, now)) return Race{*witness, earlier};
    }
    record(use, unit, now);
  }
  return std::nullopt;
}

void RaceDetector::start_copy(int64_t address, int bytes, const Witness& now) {
  if (copies_.empty()) copies_.resize(unit_count());
  for (int64_t unit = address >> shift_; unit <= (address + bytes - 1) >> shift_; ++unit) {
    copies_[unit] = {now, copies_[unit].count + 1};
  }
}

void RaceDetector::finish_copy(int64_t address, int bytes, const Witness& now) {
  for (int64_t unit = address >> shift_; unit <= (address + bytes - 1) >> shift_; ++unit) {
    --copies_[unit].count;
    record(Use::Write, unit, now);
  }
}

}  // namespace intarsia::kernel::simulator
