#include "schedule/cpu/problem.h"

#include <algorithm>

#include "plan/dots.h"
#include "schedule/cpu/tail.h"

namespace intarsia::schedule::cpu {

int64_t Problem::lanes(const Variable& loop) const { return choose_tail(*this, loop).lanes; }

std::optional<machine::Dot> find_dot(const plan::Group& group, const machine::Cpu& cpu) {
  const ir::Op& anchor = *group.anchor;
  if (!anchor.is(graph::kContract) || anchor.element() != ElementType::I32) return std::nullopt;
  const Values stored = tensors_in_memory(group);
  if (!std::ranges::contains(stored, anchor.operand(0)) || !std::ranges::contains(stored, anchor.operand(1)))
    return std::nullopt;
  const auto found = std::ranges::find_if(cpu.dots, [&](const machine::Dot& dot) {
    return anchor.operand(0)->element() == dot.data && plan::takes_weights(dot, *anchor.operand(1));
  });
  return found == cpu.dots.end() ? std::nullopt : std::optional(*found);
}

bool Problem::unrolls_table(const Variable& loop) const {
  constexpr int64_t kMostLanes = 512;
  const auto is_table = [&](const index::Term& term) {
    const index::AtomNode& atom = *term.factors.back();
    if (atom.kind != index::AtomKind::Lookup || !depends_on(atom.operands[0], loop)) return false;
    // A table of whole runs leaves each vector consecutive.
    const index::AtomNode* position = atom.operands[0].as_atom();
    return !position || position->kind != index::AtomKind::FloorDiv;
  };
  return nest.reduced.empty() && loop.extent().is_constant() && loop.extent().constant_term() <= kMostLanes &&
         std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
           return std::ranges::any_of(
               access.subscripts, [&](const Expr& e) { return std::ranges::any_of(e.terms(), is_table); });
         });
}

bool Problem::is_packable(const Nest::Access& access, const Variable& loop) const {
  const auto moves = [&](const Expr& subscript) { return depends_on(subscript, loop); };
  if (!access.factor || !group.anchor->is(graph::kContract) || !access.tensor->is(ir::kConstant))
    return false;
  // A gather's table is read a row at a time, in no order, so it is best left as it is.
  const bool is_table = std::ranges::any_of(group.members, [&](const Value& member) {
    return member->is(graph::kGather) && member->operand(0) == access.tensor;
  });
  return !is_table && std::ranges::count_if(access.subscripts, moves) == 1 &&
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
