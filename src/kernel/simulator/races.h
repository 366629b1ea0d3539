#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernel/simulator/cell.h"

namespace intarsia::kernel::simulator {

enum class Use : uint8_t {
  Read,
  Write,
  Update,  ///< An atomic.
  /// An atomic And or Or, which is how a thread sets its part of a word. Others may read theirs meanwhile.
  Merge,
};

/// Who used some memory, and when.
struct Witness {
  OpId op = 0;
  int32_t thread = 0;
  uint32_t block = 0;
  /// Grows at each barrier, and from one block to the next.
  uint32_t epoch = 0;
};

struct Race {
  Witness earlier;
  Use use;
  /// Whether the earlier use is an asynchronous copy that its thread has not waited for.
  bool is_under_way = false;
};

/// Finds the data races on one memory, whatever order the threads ran in.
///
/// Two uses are unordered if they come from different blocks, or from different threads in one epoch. Two
/// witnesses of each kind of use are enough: of two threads, one at least differs from whichever comes next.
class RaceDetector {
 public:
  /// `outlives_blocks` tells global memory from shared memory.
  explicit RaceDetector(bool outlives_blocks) : outlives_blocks_(outlives_blocks) {}

  /// Makes room for a buffer of elements of `width` bytes that ends at `end`. Comes before any use.
  void cover(int64_t end, int width);

  /// Notes a use of some bytes, unless it races with an earlier one. Writes may meet if the later one changes
  /// nothing.
  std::optional<Race> note(int64_t address, int bytes, Use use, const Witness& now, bool changes);

  /// An asynchronous copy is under way between these calls, and counts as a write made at the second.
  void start_copy(int64_t address, int bytes, const Witness& now);
  void finish_copy(int64_t address, int bytes, const Witness& now);

 private:
  using Witnesses = std::array<Witness, 2>;

  struct Copies {
    Witness latest;
    int count = 0;
  };

  const Witness* find_unordered(Use use, int64_t unit, const Witness& now) const;
  void record(Use use, int64_t unit, const Witness& now);
  int64_t unit_count() const { return (size_ >> shift_) + 1; }

  bool outlives_blocks_;
  int64_t size_ = 0;
  /// A unit has `1 << shift_` bytes, as the narrowest element does.
  int shift_ = 3;
  /// For each kind of use and each unit. These stay empty until they are needed.
  std::array<std::vector<Witnesses>, 4> uses_;
  std::vector<Copies> copies_;
};

}  // namespace intarsia::kernel::simulator
