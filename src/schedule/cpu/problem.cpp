#include "schedule/cpu/problem.h"

#include <algorithm>
#include <bit>

namespace intarsia::schedule::cpu {

int64_t Problem::lanes(const Variable& loop) const {
  const auto most = static_cast<uint64_t>(
      std::clamp<int64_t>(loop.extent().range().high, 1, cpu.lanes(group.anchor->element())));
  return static_cast<int64_t>(overlaps(loop) ? std::bit_floor(most) : std::bit_ceil(most));
}

bool Problem::overlaps(const Variable& loop) const {
  return std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
    return byte_size(access.tensor->element()) < cpu.narrowest_mask && depends_on(access.subscripts, loop);
  });
}

bool Problem::is_packable(const Nest::Access& access, const Variable& loop) const {
  const auto moves = [&](const Expr& subscript) { return depends_on(subscript, loop); };
  // A gather's table is read a row at a time, in no order, so it is best left as it is.
  return access.factor && group.anchor->is(graph::kContract) &&
         access.tensor == group.anchor->operand(*access.factor) && access.tensor->is(ir::kConstant) &&
         std::ranges::count_if(access.subscripts, moves) == 1 &&
         stride(*std::ranges::find_if(access.subscripts, moves), loop) == Expr(1);
}

void for_each_vector(kernel::Builder& builder, const Expr& start, int64_t count, int64_t width,
                     const std::function<void(const Lanes&)>& body) {
  builder.loop(kernel::Loop::Unrolled, "vector", count, [&](const Expr& vector) {
    builder.loop(kernel::Loop::Vectorized, "lane", width,
                 [&](const Expr& lane) { body({start + vector * width + lane, lane, {vector, lane}}); });
  });
}

void for_each_point(kernel::Builder& builder, kernel::Loop kind, std::span<const Variable> loops,
                    index::Substitution& values, const std::function<void()>& body) {
  if (loops.empty()) {
    body();
    return;
  }
  builder.loop(kind, kind == kernel::Loop::Parallel ? "i" : "k", loops[0].extent(), [&](const Expr& counter) {
    values.set(loops[0], counter);
    for_each_point(builder, kind, loops.subspan(1), values, body);
  });
}

}  // namespace intarsia::schedule::cpu
