#pragma once

#include <algorithm>
#include <cstring>
#include <deque>

#include "kernel/ops.h"
#include "kernel/simulator/races.h"

namespace intarsia::kernel::simulator {

/// What one lane of one thread asks of a buffer.
struct Request {
  int thread, lane;
  int64_t address;  ///< In bytes, from the start of the buffer's storage.
};

/// The bytes of a buffer, and which of their bits are unspecified.
class Buffer {
 public:
  /// With more than one copy, each thread has its own.
  Buffer(Value op, std::vector<int64_t> shape, int64_t size, int copies);

  const Op& op() const { return *op_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  /// The bytes of an element, and of one copy of the buffer.
  int width() const { return width_; }
  int64_t size() const { return size_; }
  /// The address of a thread's copy.
  int64_t base(int thread) const { return thread * thread_stride_; }
  /// Where it lies in the block's shared memory, if it is placed, and otherwise 0.
  int64_t start() const { return start_; }
  /// Null if no race is possible, or none is looked for.
  RaceDetector* races() const { return races_; }
  /// Such as "argument 2".
  std::string describe() const;

  /// `reader` is blamed for any bits that nothing has written.
  Cell read(int64_t address, int bytes, OpId reader) const {
    Cell cell{load(&bytes_[address], bytes)};
    if (!unknown_.empty() && load(&unknown_[address], bytes) != 0) mark_unknown(cell, address, bytes, reader);
    return cell;
  }

  /// An argument takes only cells that are fully specified.
  void write(int64_t address, int bytes, const Cell& cell) {
    store(&bytes_[address], bytes, cell.bits);
    if (unknown_.empty()) return;
    store(&unknown_[address], bytes, bytes > 4 && cell.unknown ? ~uint64_t{0} : cell.unknown);
    if (cell.unknown) std::fill_n(&readers_[address], bytes, cell.reader);
    for (Buffer* other : overlapping_) other->forget(start_ + address - other->start_, bytes);
  }

  /// Makes it all uninitialised.
  void forget() { forget(0, std::ssize(unknown_)); }

 private:
  friend class Memories;

  /// Copies of a constant size are single instructions.
  static void copy(void* to, const void* from, int bytes) {
    switch (bytes) {
      case 1:
        std::memcpy(to, from, 1);
        break;
      case 2:
        std::memcpy(to, from, 2);
        break;
      case 4:
        std::memcpy(to, from, 4);
        break;
      default:
        std::memcpy(to, from, 8);
    }
  }
  static uint64_t load(const std::byte* from, int bytes) {
    uint64_t bits = 0;
    copy(&bits, from, bytes);
    return bits;
  }
  static void store(std::byte* to, int bytes, uint64_t bits) { copy(to, &bits, bytes); }

  void mark_unknown(Cell& cell, int64_t address, int bytes, OpId reader) const;
  /// Ignores the bytes that lie outside the buffer.
  void forget(int64_t address, int64_t bytes);

  Value op_;
  std::vector<int64_t> shape_;
  int width_;
  int64_t size_, thread_stride_, start_ = 0;
  std::vector<std::byte> bytes_;
  /// For each byte, as in a Cell. An argument has neither.
  std::vector<std::byte> unknown_;
  std::vector<OpId> readers_;
  /// No buffer may read what another wrote, so those that overlap need no common storage: a write to one just
  /// makes the same bytes of the others uninitialised.
  std::vector<Buffer*> overlapping_;
  RaceDetector* races_ = nullptr;
  /// Its position, if it is an argument.
  size_t argument_ = 0;
};

/// All the buffers of a kernel.
class Memories {
 public:
  Memories(std::span<const Tensor> arguments, int threads, bool finds_races)
      : arguments_(arguments), threads_(threads), finds_races_(finds_races) {}

  /// `start` is the place of a shared buffer that has one. An argument gets the elements of the next tensor.
  Buffer& add(const Value& op, std::vector<int64_t> shape, std::optional<int64_t> start);
  Buffer& operator[](const Value& op) const { return *by_op_.at(op); }

  /// Makes uninitialised whatever does not last from one block to the next.
  void forget_block();
  /// Gives the output tensors what their buffers hold.
  void write_outputs() const;

 private:
  void read_argument(Buffer& buffer);
  void place(Buffer& buffer, int64_t start);

  std::span<const Tensor> arguments_;
  int threads_;
  bool finds_races_;
  size_t next_argument_ = 0;
  std::deque<Buffer> buffers_;
  ir::ValueMap<Buffer*> by_op_;
  std::vector<Buffer*> placed_;
  RaceDetector placed_races_{false};
  std::deque<RaceDetector> other_races_;
};

}  // namespace intarsia::kernel::simulator
