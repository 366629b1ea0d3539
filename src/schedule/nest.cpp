#include "schedule/nest.h"

#include <algorithm>

namespace intarsia::schedule {
namespace {

using index::AtomKind;

/// A constant by which `e` divides something that moves with `loop`, and at which the loop can be split.
std::optional<int64_t> find_divisor(const Expr& e, const Variable& loop, AtomKind kind) {
  for (const index::Term& term : e.terms()) {
    for (const index::Atom& atom : term.factors) {
      if (atom->kind != kind || stride(atom->operands[0], loop) != Expr(1)) continue;
      const auto divisor = atom->operands[1].as_constant();
      if (divisor && loop.extent() != *divisor && loop.extent() % *divisor == 0) return divisor;
    }
  }
  return std::nullopt;
}

}  // namespace

Values reductions_of(const plan::Group& group) {
  Values reductions;
  std::ranges::copy_if(group.members, std::back_inserter(reductions),
                       [](const Value& member) { return graph::is_reduction(*member); });
  return reductions;
}

Nest::Nest(const plan::Group& group, const std::vector<Argument>& arguments,
           const plan::NominalSizes& nominal) {
  const ir::Op& anchor = *group.anchor;
  for (const Variable& axis :
       graph::is_reduction(anchor) ? std::span(anchor.axes) : graph::result_axes(anchor)) {
    const Variable loop = new_loop(axis.extent());
    if (axis.extent() != 1) (point.size() < anchor.rank() ? parallel : reduced).push_back(loop);
    point.push_back(loop);
  }
  point.resize(anchor.axes.size());
  trace(group, arguments);

  // A remainder along a parallel loop is a shuffle, which a vector does better than a short loop.
  while (split_one(reduced, true) || split_one(parallel, false)) {
  }
  sort(parallel, accesses.back().offset, nominal);
  sort(reduced, accesses.front().offset, nominal);
  while (merge_one(parallel) || merge_one(reduced)) {
  }
}

/// Emits one iteration into a kernel that is thrown away, and notes its accesses.
void Nest::trace(const plan::Group& group, const std::vector<Argument>& arguments) {
  kernel::Builder builder;
  Emitter emitter(builder, group, arguments);
  const Values buffers = builder.function().body;
  const auto record = [&](std::optional<size_t> factor, const std::function<void()>& emit) {
    for (const Value& op : builder.region(emit)) {
      if (!kernel::is_access(*op)) continue;
      const size_t position = std::ranges::find(buffers, op->operand(0)) - buffers.begin();
      const auto& [tensor, layout] = arguments[position];
      accesses.push_back(
          {position, op->map(0).results, layout.offset(tensor->shape(), op->map(0).results), factor});
    }
  };
  for (const Value& reduction : reductions_of(group)) {
    has_term.require(emitter.has_term(reduction, {point}));
    for (size_t operand = 0; operand < reduction->operands.size(); ++operand) {
      record(operand, [&] { emitter.factor(reduction, operand, {point}); });
    }
    emitter.set_result(reduction, builder.scalar(reduction->element(), 0));
  }
  record(std::nullopt, [&] { emitter.store({point}); });
}

bool Nest::moves(const Variable& loop, size_t factor) const {
  return std::ranges::any_of(accesses, [&](const Access& access) {
    return access.factor == factor && depends_on(access.offset, loop);
  });
}

void Nest::substitute(const index::Substitution& substitution) {
  point = substitution(point);
  has_term = has_term.substitute(substitution);
  for (Access& access : accesses) {
    access.subscripts = substitution(access.subscripts);
    access.offset = substitution(access.offset);
  }
}

bool Nest::split_one(Variables& loops, bool also_at_remainders) {
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    for (const Access& access : accesses) {
      const auto divisor = find_divisor(access.offset, *loop, AtomKind::FloorDiv);
      const auto period = find_divisor(access.offset, *loop, AtomKind::Mod);
      // Lanes that stay together for a whole cache line are no shuffle.
      if (!divisor || (!also_at_remainders && period && *period < 16)) continue;
      const Variables digits{new_loop(loop->extent() / *divisor), new_loop(*divisor)};
      substitute({*loop, digits[0] * *divisor + digits[1]});
      loops.insert(loops.erase(loop), digits.begin(), digits.end());
      return true;
    }
  }
  return false;
}

void Nest::sort(Variables& loops, const Expr& offset, const plan::NominalSizes& nominal) {
  std::ranges::stable_sort(loops, std::greater(), [&](const Variable& loop) {
    const auto step = stride(offset, loop);
    return step ? std::abs(nominal(*step)) : 1;
  });
}

bool Nest::merge_one(Variables& loops) {
  for (size_t i = 1; i < loops.size(); ++i) {
    const Variable outer = loops[i - 1];
    const Variable inner = loops[i];
    const bool continues = std::ranges::all_of(accesses, [&](const Access& access) {
      const auto step = stride(access.offset, inner);
      return step && stride(access.offset, outer) == *step * inner.extent();
    });
    if (!continues || depends_on(has_term.conditions(), outer) || depends_on(has_term.conditions(), inner))
      continue;
    const Variable both = new_loop(outer.extent() * inner.extent());
    substitute({Variables{outer, inner}, Exprs{both / inner.extent(), both % inner.extent()}});
    loops[i - 1] = both;
    loops.erase(loops.begin() + i);
    return true;
  }
  return false;
}

}  // namespace intarsia::schedule
