#include "schedule/cpu/tail.h"

#include <algorithm>
#include <bit>

namespace intarsia::schedule::cpu {
namespace {

// In plain vector instructions. The first three are for processors without mask registers.
constexpr double kMaskedLoad = 1.5;
constexpr double kMaskedStore = 12;
/// For each lane of a type that no instruction masks.
constexpr double kMaskedLane = 3;
constexpr double kMisaligned = 1.5;
/// A vector of packed weights that starts inside another.
constexpr double kAcrossPanels = 3;
/// A narrow vector of shuffled lanes, which are loaded one by one.
constexpr double kShuffledPiece = 3;
/// The code for a free extent that is shorter than a vector.
constexpr double kSecondVersion = 16;

class TailCosts {
 public:
  TailCosts(const Problem& problem, const Variable& loop)
      : problem_(problem), loop_(loop), is_reduced_(std::ranges::contains(problem.nest.reduced, loop)) {
    for (const Variable& each : problem.nest.reduced)
      terms_ *= is_reduced_ ? 1 : static_cast<double>(problem.nominal_extent(each));
  }

  double mask(int64_t lanes) const {
    return total([&](const Nest::Access& access) { return masked(access, lanes); });
  }

  double overlap() const {
    return total([&](const Nest::Access& access) {
      return is_packed(access) && problem_.broadcasts(loop_) ? kAcrossPanels : kMisaligned;
    });
  }

  double cut(int64_t lanes, int pieces) const {
    const auto arithmetic = static_cast<double>(problem_.group.members.size() - 1);
    return total([&](const Nest::Access& access) {
             return access.factor ? masked(access, lanes) : pieces * (is_even(access) ? 1 : kShuffledPiece);
           }) +
           arithmetic * (pieces - 1);
  }

  bool may_cut() const { return !is_reduced_ && loop_.extent().is_constant(); }

 private:
  bool is_packed(const Nest::Access& access) const {
    return !is_reduced_ && problem_.is_packable(access, loop_);
  }

  bool is_even(const Nest::Access& access) const {
    return std::ranges::all_of(access.subscripts,
                               [&](const Expr& subscript) { return stride(subscript, loop_).has_value(); });
  }

  double masked(const Nest::Access& access, int64_t lanes) const {
    // Packed weights are padded to whole vectors.
    if (problem_.cpu.has_mask_registers || is_packed(access)) return 1;
    if (byte_size(access.tensor->element()) < problem_.cpu.narrowest_mask)
      return kMaskedLane * static_cast<double>(lanes);
    return &access == &problem_.nest.accesses.back() ? kMaskedStore : kMaskedLoad;
  }

  double total(const auto& cost_of) const {
    double sum = 0;
    for (const Nest::Access& access : problem_.nest.accesses) {
      if (depends_on(access.subscripts, loop_)) sum += cost_of(access) * (access.factor ? terms_ : 1);
    }
    return sum;
  }

  const Problem& problem_;
  const Variable& loop_;
  bool is_reduced_;
  double terms_ = 1;
};

}  // namespace

Tail choose_tail(const Problem& problem, const Variable& loop) {
  using enum Tail::Method;
  const auto most = static_cast<uint64_t>(
      std::clamp<int64_t>(loop.extent().range().high, 1, problem.cpu.lanes(problem.group.anchor->element())));
  const auto lanes = static_cast<int64_t>(std::bit_ceil(most));
  const auto left = (loop.extent() % lanes).as_constant();
  if (left == 0) return {Mask, lanes};

  const TailCosts costs(problem, loop);
  // A loop that is shorter than a vector overlaps two narrower ones.
  const double overlap =
      costs.overlap() * (most < lanes ? 2 : 1) + (loop.extent().is_constant() ? 0 : kSecondVersion);
  std::vector<Tail> ways{{Mask, lanes, costs.mask(lanes)},
                         {Overlap, static_cast<int64_t>(std::bit_floor(most)), overlap}};
  if (costs.may_cut()) ways.push_back({Cut, lanes, costs.cut(lanes, std::popcount<uint64_t>(*left))});
  return std::ranges::min(ways, {}, &Tail::cost);
}

}  // namespace intarsia::schedule::cpu
