#include "schedule/cpu/problem.h"

#include <algorithm>
#include <bit>

#include "support/arithmetic.h"

namespace intarsia::schedule::cpu {

Problem::Problem(const plan::Group& group, const plan::Plan& plan, const machine::Cpu& cpu)
    : group(group),
      cpu(cpu),
      nominal(plan.graph),
      arguments(arguments_of(group, plan)),
      nest(group, arguments, nominal) {}

int64_t Problem::lanes(const Variable& loop) const {
  // Narrow types mostly meet 32-bit ones, and more lanes would then take several registers.
  const int64_t full = cpu.vector_bytes / std::max<int64_t>(byte_size(group.anchor->element()), 4);
  return std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(loop.extent().range().high, 1, full)));
}

double Problem::useful_lanes(const Variable& loop) const {
  const int64_t extent = std::max<int64_t>(nominal(loop.extent()), 1);
  return static_cast<double>(extent) / static_cast<double>(intarsia::ceil_div(extent, lanes(loop)));
}

bool Problem::is_packable(const Nest::Access& access, const Variable& loop) const {
  const auto moves = [&](const Expr& subscript) { return depends_on(subscript, loop); };
  const Value& tensor = arguments[access.argument].tensor;
  // A gather's table is read a row at a time, in no order, so it is best left as it is.
  return access.factor && group.anchor->is(graph::kContract) &&
         tensor == group.anchor->operand(*access.factor) && tensor->is(ir::kConstant) &&
         std::ranges::count_if(access.subscripts, moves) == 1 &&
         stride(*std::ranges::find_if(access.subscripts, moves), loop) == Expr(1);
}

double Problem::access_cost(const Nest::Access& access, const Variable& loop) const {
  constexpr double kShuffled = 3;
  const auto step = stride(access.offset, loop);
  if (!step) return kShuffled;
  const int64_t distance = nominal(*step);
  if (distance == 0 || distance == 1) return 1;
  return step->is_constant() && std::abs(distance) <= 4 ? kShuffled : 2 * static_cast<double>(lanes(loop));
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
