#pragma once

#include "kernel/simulator/state.h"

namespace intarsia::kernel::simulator {

/// An operand that indexes a buffer. It finds the addresses of each thread and lane, and checks their use.
class Site {
 public:
  /// The op's axes must stand for columns of `lanes` lanes. If `is_vector`, a thread moves them in one piece.
  Site(State& state, const Op& op, size_t operand, int lanes = 1, bool is_vector = false);

  Buffer& buffer() const { return *buffer_; }

  /// The address of one element, which must lie inside the buffer.
  int64_t address(int thread, int lane = 0) const;
  /// The same, for the first of several elements that take `bytes` in all.
  int64_t address_of_run(int thread, int bytes) const;
  /// The requests of the active threads, where an optional mask holds. They last until the next call.
  std::span<const Request> locate(const Register* mask = nullptr);

  /// Throws if a use of `bytes` races with an earlier one. For a write, `cell` is what it is about to store.
  void check_race(const Request& request, int bytes, Use use, const Cell* cell = nullptr) const {
    if (buffer_->races()) note(request, bytes, use, cell);
  }
  /// Adds the requests of `locate` to the report.
  void count(std::span<const Request> requests) const;
  /// Adds requests that each stand for a whole access of `bytes`.
  void count_runs(std::span<const Request> requests, int bytes) const;

  Cell read(const Request& request) const {
    check_race(request, buffer_->width(), Use::Read);
    return buffer_->read(request.address, buffer_->width(), state_->current);
  }
  void write(const Request& request, const Cell& cell, Use use = Use::Write) const {
    if (cell.unknown && is_argument(buffer_->op())) refuse_store(request, cell);
    check_race(request, buffer_->width(), use, &cell);
    buffer_->write(request.address, buffer_->width(), cell);
  }

 private:
  int64_t unchecked_address(int thread, int lane) const {
    return buffer_->base(thread) + offset_->at(thread, lane) * buffer_->width();
  }
  bool is_surely_inside() const;
  void check_vectors() const;
  void note(const Request& request, int bytes, Use use, const Cell* cell) const;
  [[noreturn]] void refuse_store(const Request& request, const Cell& cell) const;
  /// Such as "element [3, 4] of argument 2".
  std::string describe(int64_t address) const;

  State* state_;
  Buffer* buffer_;
  int lanes_;
  /// Whether the hardware moves a thread's lanes as one aligned access.
  bool is_vector_;
  std::vector<const Column*> subscripts_;
  const Column* offset_;
  /// Null for memory that is not counted.
  Traffic* traffic_ = nullptr;
  std::vector<Request> requests_;
};

}  // namespace intarsia::kernel::simulator
