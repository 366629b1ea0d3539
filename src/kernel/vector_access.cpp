#include "kernel/vector_access.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace intarsia::kernel {
namespace {

/// With more windows than this, a gather is as fast.
constexpr size_t kMostWindows = 4;

}  // namespace

VectorAccess::VectorAccess(Builder& builder, Value buffer, Expr offset, Variable lane, bool is_irregular,
                           Value mask)
    : builder_(builder),
      buffer_(std::move(buffer)),
      offset_(std::move(offset)),
      lane_(std::move(lane)),
      mask_(std::move(mask)),
      width_(constant_value(lane_.extent())) {
  if (is_irregular) return;
  stride_ = stride(offset_, lane_);
  if (stride_ != Expr(0) && stride_ != Expr(1)) find_windows();
}

void VectorAccess::find_windows() {
  const Expr base = lane_offset(0);
  for (int64_t lane = 0; lane < width_; ++lane) {
    const auto distance = (lane_offset(lane) - base).as_constant();
    if (!distance) return;
    distances_.push_back(*distance);
  }
  std::vector<int64_t> lanes(width_);
  std::iota(lanes.begin(), lanes.end(), 0);
  std::ranges::stable_sort(lanes, {}, [&](int64_t lane) { return distances_[lane]; });
  for (const int64_t lane : lanes) {
    if (windows_.empty() || distances_[lane] >= windows_.back().start + width_) {
      windows_.push_back({distances_[lane], std::vector<int64_t>(width_, -1)});
    }
    windows_.back().users[distances_[lane] - windows_.back().start] = lane;
  }
  if (windows_.size() > std::min<size_t>(kMostWindows, width_ - 1)) windows_.clear();
}

// A lane that is masked off may load anything. So where the lanes' own mask does not fit a load, it is
// enough to stay inside the buffer.

Value VectorAccess::load_first_lane() {
  const Exprs subscripts{lane_offset(0)};
  const bool mask_fits = !mask_ || mask_->rank() == 0;
  return builder_.load({buffer_, subscripts, Access::Broadcast},
                       mask_fits ? mask_ : builder_.mask(in_bounds(buffer_, subscripts)));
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
  for (const Window& window : windows_) {
    const Place place = vector_place(Access::Permute, lane_offset(0) + window.start + lane_);
    const Value part = builder_.load(place, builder_.mask(in_bounds(buffer_, place.subscripts), {lane_}));
    std::vector<int64_t> picks(width_);
    for (int64_t lane = 0; lane < width_; ++lane) {
      const int64_t position = distances_[lane] - window.start;
      picks[lane] = position >= 0 && position < width_ ? width_ + position : lane;
    }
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
    std::ranges::replace(window.users, -1, width_);
    const Value part = builder_.shuffle(vector, vector, window.users);
    builder_.store(vector_place(Access::Permute, lane_offset(0) + window.start + lane_), part,
                   builder_.shuffle(active, inactive, window.users));
  }
}

void VectorAccess::store(const Value& value) {
  if (stride_ == Expr(0) && value->rank() == 0 && (!mask_ || mask_->rank() == 0)) {
    builder_.store({buffer_, {offset_}}, value, mask_);
    return;
  }
  const Value vector = builder_.broadcast(value, {width_});
  // A window has one user for each element, so it cannot choose among lanes that share one.
  if (!windows_.empty() && (!mask_ || std::set(distances_.begin(), distances_.end()).size() == width_)) {
    store_windows(vector);
    return;
  }
  const Place place = vector_place(stride_ == Expr(1) ? Access::Contiguous : Access::Gather, offset_);
  // A masked store would keep a local buffer out of registers.
  if (mask_ && stride_ == Expr(1) && !is_argument(*buffer_) && in_bounds(buffer_, {offset_}).always()) {
    builder_.store(place, builder_.apply(Scalar::Select, {mask_, vector, builder_.load(place)}));
  } else {
    builder_.store(place, vector, vector_mask());
  }
}

}  // namespace intarsia::kernel
