#include "kernel/gpu/registers.h"

namespace intarsia::kernel {
namespace {

/// A loop over more elements than this could not keep them in registers anyway.
constexpr int64_t kMostUnrolled = 256;

}  // namespace

Value Registers::allocate(const Partition& partition, const Type& tile) {
  const Exprs shape = partition.register_shape(tile.shape);
  Value local = builder_.top_buffer(Memory::Local, {tile.element, {product(shape)}});
  tiles_[local] = {partition, shape};
  return local;
}

Place Registers::place(const Value& local, const Exprs& element) const {
  const Tile& tile = tiles_.at(local);
  return {local, {linearize(tile.partition.register_of(element), tile.register_shape)}};
}

void Registers::for_each_element(const Partition& partition, const Exprs& shape,
                                 const std::function<void(const Exprs&)>& body) {
  const Exprs counts = partition.register_shape(shape);
  const bool is_unrolled = product(counts).as_constant().value_or(kMostUnrolled + 1) <= kMostUnrolled;
  Exprs digits;
  const std::function<void()> next = [&] {
    if (digits.size() == counts.size()) {
      const Exprs element = partition.element(thread_, digits);
      Predicate inside;
      for (size_t axis = 0; axis < shape.size(); ++axis) inside.require(shape[axis] - 1 - element[axis]);
      return builder_.when(inside, [&] { body(element); });
    }
    const bool is_run = digits.size() + 1 == counts.size() && !partition.registers.empty() &&
                        partition.registers.back().weight == 1;
    builder_.loop(is_run        ? Loop::Vectorized
                  : is_unrolled ? Loop::Unrolled
                                : Loop::Serial,
                  is_run ? "lane" : "r", counts[digits.size()], [&](const Expr& digit) {
                    digits.push_back(digit);
                    next();
                  });
  };
  next();
}

}  // namespace intarsia::kernel
