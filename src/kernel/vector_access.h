#pragma once

#include "kernel/builder.h"

namespace intarsia::kernel {

/// What one instruction can move.
enum class Reach : uint8_t {
  Anywhere,  ///< Any consecutive elements, with a mask for each.
  Aligned,  ///< Up to 16 bytes, at a multiple of their number, with one mask. A gather is a scalar access per
            ///< lane.
};

/// An access to a flat buffer by all the lanes of a vector, and the cheapest instructions that carry it out.
///
/// | Offsets from lane 0                | Code                                      |
/// |------------------------------------|-------------------------------------------|
/// | all equal                          | one scalar load                           |
/// | consecutive                        | one access                                |
/// | one of those two, as the sizes say | both loads, and a select                  |
/// | consecutive in runs                | a narrower access for each run            |
/// | constant, within a few windows     | an access for each window, and shuffles   |
/// | anything else                      | a gather or scatter                       |
class VectorAccess {
 public:
  /// `is_irregular` says that the offset uses a variable, other than `lane`, that differs between lanes.
  /// `mask` is null, a scalar or a vector.
  VectorAccess(Builder& builder, Value buffer, Expr offset, Variable lane, bool is_irregular, Value mask,
               Reach reach = Reach::Anywhere);

  /// The result is a scalar if all lanes read one element.
  Value load();
  void store(const Value& value);

 private:
  /// Consecutive elements, and for each of them a lane that uses it, or -1.
  struct Window {
    Expr start;
    std::vector<int64_t> users;
    /// Whether each of its elements lies between two that lanes use.
    bool is_covered;
  };

  /// The lanes whose offsets differ only by constants, with those constants, in ascending order.
  using Cluster = std::vector<std::pair<int64_t, int64_t>>;

  Place vector_place(Access access, const Expr& offset) const { return {buffer_, {offset}, access, {lane_}}; }
  Expr lane_offset(int64_t lane) const { return index::Substitution(lane_, lane)(offset_); }
  Value vector_mask() { return mask_ ? builder_.broadcast(mask_, {width_}) : nullptr; }
  void find_windows();
  void find_aligned_runs();
  bool has_one_mask() const { return !mask_ || mask_->rank() == 0; }
  void cover(const Expr& base, const Cluster& cluster);
  Place place_of(const Window& window) const;

  Value load_first_lane();
  Value load_one_or_all();
  Value load_windows();
  void store_windows(const Value& vector);
  void store_lanes(const Value& vector);

  Builder& builder_;
  Value buffer_;
  Expr offset_;
  Variable lane_;
  Value mask_;
  int64_t width_;
  std::optional<Expr> stride_;
  /// Windows that cover the lanes, if there are few enough, and for each lane its window and its place there.
  std::vector<Window> windows_;
  std::vector<std::pair<size_t, int64_t>> seats_;
  bool has_runs_ = false;
  /// Whether a store that has no windows is best made lane by lane.
  bool is_short_ = false;
};

}  // namespace intarsia::kernel
