#include "kernel/vector_access.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

namespace intarsia::kernel {
namespace {

/// With more windows than this, a gather is as fast.
constexpr size_t kMostWindows = 4;
constexpr size_t kMostRuns = 8;

}  // namespace

VectorAccess::VectorAccess(Builder& builder, Value buffer, Expr offset, Variable lane, bool is_irregular,
                           Value mask, Reach reach)
    : builder_(builder),
      buffer_(std::move(buffer)),
      offset_(std::move(offset)),
      lane_(std::move(lane)),
      mask_(std::move(mask)),
      width_(constant_value(lane_.extent())) {
  if (is_irregular) return;
  stride_ = stride(offset_, lane_);
  if (stride_ == Expr(0)) return;
  if (reach == Reach::Aligned) {
    find_aligned_runs();
  } else if (stride_ != Expr(1)) {
    find_windows();
    is_short_ = width_ <= kMostRuns;
  }
}

void VectorAccess::find_aligned_runs() {
  constexpr int64_t kWidestBytes = 16;
  stride_.reset();
  if (!has_one_mask() || buffer_->variant == Memory::Local) return;
  const auto is_aligned = [&](int64_t run) {
    for (int64_t lane = 0; lane < width_; ++lane) {
      const Expr start = lane_offset(lane - lane % run);
      if (alignment(start) < run || lane_offset(lane) != start + lane % run) return false;
    }
    return true;
  };
  int64_t run = std::min(alignment(Expr(width_)), kWidestBytes / byte_size(buffer_->element()));
  while (run > 1 && !is_aligned(run)) run /= 2;
  if (run == width_) stride_ = 1;
  if (run == width_ || run == 1) return;
  has_runs_ = true;
  for (int64_t lane = 0; lane < width_; ++lane) {
    if (lane % run == 0) windows_.push_back({lane_offset(lane), {}, true});
    windows_.back().users.push_back(lane);
    seats_.emplace_back(lane / run, lane % run);
  }
}

void VectorAccess::cover(const Expr& base, const Cluster& cluster) {
  const int64_t lowest = cluster.front().first;
  const int64_t highest = cluster.back().first;
  for (auto first = cluster.begin(); first != cluster.end();) {
    const auto end = std::find_if(first, cluster.end(),
                                  [&](const auto& entry) { return entry.first >= first->first + width_; });
    const int64_t last = std::prev(end)->first;
    const int64_t length =
        std::min<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(last - first->first + 1, 2)), width_);
    // Stepping back keeps the window among the lanes' own elements, where it needs no mask.
    const int64_t start =
        last + 1 - length >= lowest && first->first + length - 1 > highest ? last + 1 - length : first->first;
    Window window{base + start, std::vector<int64_t>(length, -1), start + length - 1 <= highest};
    for (; first != end; ++first) {
      window.users[first->first - start] = first->second;
      seats_[first->second] = {windows_.size(), first->first - start};
    }
    windows_.push_back(std::move(window));
  }
}

void VectorAccess::find_windows() {
  std::map<Expr, Cluster> clusters;
  for (int64_t lane = 0; lane < width_; ++lane) {
    const Expr offset = lane_offset(lane);
    clusters[offset - offset.constant_term()].emplace_back(offset.constant_term(), lane);
    if (clusters.size() > kMostRuns) return;
  }
  seats_.resize(width_);
  for (auto& [base, cluster] : clusters) {
    std::ranges::sort(cluster);
    cover(base, cluster);
  }
  has_runs_ = std::ranges::all_of(windows_, [](const Window& window) {
    return window.users[0] >= 0 && std::ranges::adjacent_find(window.users, [](int64_t a, int64_t b) {
                                     return b != a + 1;
                                   }) == window.users.end();
  });
  // No instruction gathers elements of less than a word.
  const bool is_narrow = byte_size(buffer_->element()) < 4;
  if (windows_.size() > std::min<size_t>(has_runs_ || is_narrow ? kMostRuns : kMostWindows, width_ - 1))
    windows_.clear();
}

Place VectorAccess::place_of(const Window& window) const {
  const Variable lane(lane_.name(), std::ssize(window.users));
  return {buffer_, {window.start + lane}, has_runs_ ? Access::Runs : Access::Permute, {lane}};
}

// A lane that is masked off may load anything. So where the lanes' own mask does not fit a load, it is
// enough to stay inside the buffer.

Value VectorAccess::load_first_lane() {
  const Exprs subscripts{lane_offset(0)};

  return builder_.load({buffer_, subscripts, Access::Broadcast},
                       has_one_mask() ? mask_ : builder_.mask(in_bounds(buffer_, subscripts)));
}

Value VectorAccess::load_one_or_all() {
  const Value is_consecutive = builder_.test({*stride_ - 1});
  const Value active = mask_ ? builder_.apply(Scalar::And, {mask_, is_consecutive}) : is_consecutive;
  const Value all = builder_.load(vector_place(Access::Contiguous, lane_offset(0) + lane_),
                                  builder_.broadcast(active, {width_}));
  return builder_.apply(Scalar::Select, {is_consecutive, all, load_first_lane()});
}

Value VectorAccess::load_windows() {
  Value result;
  for (size_t number = 0; number < windows_.size(); ++number) {
    const Place place = place_of(windows_[number]);
    const Value mask = !has_one_mask() || !windows_[number].is_covered
                           ? builder_.mask(in_bounds(buffer_, place.subscripts), place.lanes)
                       : mask_ ? builder_.broadcast(mask_, extents(place.lanes))
                               : nullptr;
    Value part = builder_.load(place, mask);
    // Widened first, since a shuffle takes two vectors of one type.
    std::vector<int64_t> picks(width_);
    for (int64_t lane = 0; lane < width_; ++lane) picks[lane] = lane % std::ssize(windows_[number].users);
    if (lane_count(part->type) < width_) part = builder_.shuffle(part, part, picks);
    for (int64_t lane = 0; lane < width_; ++lane)
      picks[lane] = seats_[lane].first == number ? width_ + seats_[lane].second : lane;
    result = builder_.shuffle(result ? result : part, part, std::move(picks));
  }
  return result;
}

Value VectorAccess::load() {
  if (stride_ == Expr(0)) return load_first_lane();
  if (stride_ == Expr(1)) return builder_.load(vector_place(Access::Contiguous, offset_), vector_mask());
  if (stride_ && provably_within(*stride_, 2)) return load_one_or_all();
  if (!windows_.empty()) return load_windows();
  return builder_.load(vector_place(Access::Gather, offset_), vector_mask());
}

void VectorAccess::store_windows(const Value& vector) {
  const Value active = mask_ ? vector_mask() : builder_.test({}, {lane_});
  const Value inactive = builder_.test({-1}, {lane_});
  for (Window window : windows_) {
    const bool is_full = has_one_mask() && !std::ranges::contains(window.users, -1);
    std::ranges::replace(window.users, -1, width_);
    const Value part = builder_.shuffle(vector, vector, window.users);
    builder_.store(place_of(window), part,
                   !is_full ? builder_.shuffle(active, inactive, window.users)
                   : mask_  ? builder_.broadcast(mask_, part->shape())
                            : nullptr);
  }
}

void VectorAccess::store_lanes(const Value& vector) {
  for (int64_t lane = 0; lane < width_; ++lane)
    builder_.store({buffer_, {lane_offset(lane)}}, builder_.lane(vector, lane),
                   mask_ ? builder_.lane(mask_, lane) : nullptr);
}

void VectorAccess::store(const Value& value) {
  if (stride_ == Expr(0) && value->rank() == 0 && has_one_mask()) {
    builder_.store({buffer_, {offset_}}, value, mask_);
    return;
  }
  const Value vector = builder_.broadcast(value, {width_});
  // A window has one user for each element, so it cannot choose among lanes that share one.
  if (!windows_.empty() && (!mask_ || std::set(seats_.begin(), seats_.end()).size() == width_)) {
    store_windows(vector);
    return;
  }
  if (is_short_) return store_lanes(vector);
  const Place place = vector_place(stride_ == Expr(1) ? Access::Contiguous : Access::Gather, offset_);
  // A masked store would keep a local buffer out of registers.
  if (mask_ && stride_ == Expr(1) && buffer_->variant == Memory::Local &&
      in_bounds(buffer_, {offset_}).always()) {
    builder_.store(place, builder_.apply(Scalar::Select, {mask_, vector, builder_.load(place)}));
  } else {
    builder_.store(place, vector, vector_mask());
  }
}

}  // namespace intarsia::kernel
