#include "kernel/cpu/transpose.h"

namespace intarsia::kernel {
Value load_transposed(Builder& builder, const Value& buffer, int64_t lanes,
                      const std::function<Expr(int64_t column)>& start) {
  const Variable lane = builder.fresh_variable("lane", lanes);
  Values vectors;
  for (int64_t i = 0; i < lanes; ++i)
    vectors.push_back(builder.load({buffer, {start(i) + lane}, Access::Contiguous, {lane}}));
  // Each round swaps one bit of the vector's number with the same bit of the lane's.
  for (int64_t bit = 1; bit < lanes; bit *= 2) {
    const Values before = vectors;
    for (int64_t i = 0; i < lanes; ++i) {
      std::vector<int64_t> picks(lanes);
      for (int64_t j = 0; j < lanes; ++j) picks[j] = ((j & bit) != 0 ? lanes : 0) + (j & ~bit) + (i & bit);
      vectors[i] = builder.shuffle(before[i & ~bit], before[i | bit], std::move(picks));
    }
  }
  Value square = builder.buffer(Memory::Local, {buffer->element(), {lanes * lanes}});
  for (int64_t i = 0; i < lanes; ++i)
    builder.store({square, {i * lanes + lane}, Access::Contiguous, {lane}}, vectors[i]);
  return square;
}

}  // namespace intarsia::kernel
