#include "kernel/simulator/memory.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace intarsia::kernel::simulator {

static_assert(std::endian::native == std::endian::little, "cells hold the bytes of memory in their low bits");

Buffer::Buffer(Value op, std::vector<int64_t> shape, int64_t size, int copies)
    : op_(std::move(op)),
      shape_(std::move(shape)),
      width_(byte_size(op_->element())),
      size_(size),
      thread_stride_(copies > 1 ? size : 0),
      bytes_(size * copies) {
  if (is_argument(*op_)) return;
  unknown_.resize(bytes_.size());
  readers_.resize(bytes_.size());
}

std::string Buffer::describe() const {
  if (is_argument(*op_)) return fmt::format("argument {}", argument_);
  const std::string_view kind = kBuffer.variants[op_->variant.as<int>()];
  return op_->origins.empty() ? fmt::format("a {} buffer", kind)
                              : fmt::format("the {} buffer of {}", kind, op_->origins[0]);
}

void Buffer::mark_unknown(Cell& cell, int64_t address, int bytes, OpId reader) const {
  const uint64_t unknown = load(&unknown_[address], bytes);
  const OpId earlier = readers_[address + std::countr_zero(unknown) / 8];
  cell.bits &= ~unknown;
  cell.unknown = bytes > 4 ? ~uint32_t{0} : unknown;
  cell.reader = earlier ? earlier : reader;
}

void Buffer::forget(int64_t address, int64_t bytes) {
  const int64_t first = std::max<int64_t>(address, 0);
  const int64_t count = std::min<int64_t>(address + bytes, std::ssize(unknown_)) - first;
  if (count <= 0) return;
  std::fill_n(&unknown_[first], count, std::byte{0xff});
  std::fill_n(&readers_[first], count, 0);
}

Buffer& Memories::add(const Value& op, std::vector<int64_t> shape, std::optional<int64_t> start) {
  const int64_t elements = constant_value(op->get<Layout>().stored_size(Exprs(shape.begin(), shape.end())));
  const bool is_private = op->variant == Memory::Local || op->variant == Memory::Scratch;
  Buffer& buffer = buffers_.emplace_back(op, std::move(shape), byte_size(op->element(), elements),
                                         is_private ? threads_ : 1);
  by_op_[op] = &buffer;
  if (is_argument(*op)) read_argument(buffer);
  if (start) place(buffer, *start);
  if (finds_races_ && !is_private && !is_read_only(*op)) {
    buffer.races_ = start ? &placed_races_ : &other_races_.emplace_back(is_argument(*op));
    buffer.races_->cover(buffer.start_ + buffer.size_, buffer.width_);
  }
  return buffer;
}

void Memories::read_argument(Buffer& buffer) {
  check(next_argument_ < arguments_.size(), "an argument is missing");
  buffer.argument_ = next_argument_++;
  const Tensor& tensor = arguments_[buffer.argument_];
  const ElementType element = buffer.op().element();
  const bool takes_type =
      tensor.type() == element || element == ElementType::U32 || element == ElementType::I32;
  check(takes_type && round_up(std::ssize(tensor.bytes()), buffer.width_) == buffer.size_,
        "the argument does not fit");
  std::ranges::copy(tensor.bytes(), buffer.bytes_.begin());
}

void Memories::place(Buffer& buffer, int64_t start) {
  check(start >= 0 && start % buffer.width_ == 0, "a buffer cannot start at byte {}", start);
  buffer.start_ = start;
  for (Buffer* other : placed_) {
    if (start >= other->start_ + other->size_ || other->start_ >= start + buffer.size_) continue;
    buffer.overlapping_.push_back(other);
    other->overlapping_.push_back(&buffer);
  }
  placed_.push_back(&buffer);
}

void Memories::forget_block() {
  for (Buffer& buffer : buffers_) {
    if (buffer.op().variant != Memory::Scratch) buffer.forget();
  }
}

void Memories::write_outputs() const {
  for (const Buffer& buffer : buffers_) {
    if (buffer.op().variant != Memory::Output) continue;
    const std::span<std::byte> bytes = arguments_[buffer.argument_].bytes();
    std::copy_n(buffer.bytes_.begin(), bytes.size(), bytes.begin());
  }
}

}  // namespace intarsia::kernel::simulator
