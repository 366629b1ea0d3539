#pragma once

#include "kernel/builder.h"

namespace intarsia::kernel {

/// An access to a flat buffer by all the lanes of a vector, and the cheapest instructions that carry it out.
///
/// | Offsets from lane 0                | Code                                      |
/// |------------------------------------|-------------------------------------------|
/// | all equal                          | one scalar load                           |
/// | consecutive                        | one access                                |
/// | one of those two, as the sizes say | both loads, and a select                  |
/// | constant, within a few windows     | an access for each window, and shuffles   |
/// | anything else                      | a gather or scatter                       |
class VectorAccess {
 public:
  /// `is_irregular` says that the offset uses a variable, other than `lane`, that differs between lanes.
  /// `mask` is null, a scalar or a vector.
  VectorAccess(Builder& builder, Value buffer, Expr offset, Variable lane, bool is_irregular, Value mask);

  /// The result is a scalar if all lanes read one element.
  Value load();
  void store(const Value& value);

 private:
  /// Consecutive elements, and for each of them a lane that uses it, or -1.
  struct Window {
    int64_t start;
    std::vector<int64_t> users;
  };

  Place vector_place(Access access, const Expr& offset) const { return {buffer_, {offset}, access, {lane_}}; }
  Expr lane_offset(int64_t lane) const { return index::Substitution(lane_, lane)(offset_); }
  Value vector_mask() { return mask_ ? builder_.broadcast(mask_, {width_}) : nullptr; }
  void find_windows();

  Value load_first_lane();
  Value load_one_or_all();
  Value load_windows();
  void store_windows(const Value& vector);

  Builder& builder_;
  Value buffer_;
  Expr offset_;
  Variable lane_;
  Value mask_;
  int64_t width_;
  std::optional<Expr> stride_;
  /// The offset of each lane from lane 0, and windows that cover them, if there are few enough.
  std::vector<int64_t> distances_;
  std::vector<Window> windows_;
};

}  // namespace intarsia::kernel
