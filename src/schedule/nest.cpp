#include "schedule/nest.h"

#include <algorithm>

#include "index/invert.h"

namespace intarsia::schedule {

Values reductions_of(const plan::Group& group) {
  Values reductions;
  std::ranges::copy_if(group.members, std::back_inserter(reductions),
                       [](const Value& member) { return graph::is_reduction(*member); });
  return reductions;
}

bool spreads(const plan::Group& group) {
  const auto point = std::span(group.points.at(group.root())).first(group.root()->rank());
  return graph::is_reduction(*group.anchor) &&
         std::ranges::any_of(graph::extra_axes(*group.anchor),
                             [&](const Variable& axis) { return depends_on(point, axis); });
}

Nest::Nest(const plan::Group& group, const Variables& given) : given(given) {
  const ir::Op& anchor = *group.anchor;
  for (const Variable& axis :
       graph::is_reduction(anchor) ? std::span(anchor.axes) : graph::result_axes(anchor)) {
    const bool is_given = std::ranges::contains(given, axis);
    const Variable loop = is_given ? axis : new_loop(axis.extent());
    if (!is_given && axis.extent() != 1) (point.size() < anchor.rank() ? parallel : reduced).push_back(loop);
    point.push_back(loop);
  }
  point.resize(anchor.axes.size());
  trace(group);
}

void Nest::arrange(const Storages& storages, const plan::NominalSizes& nominal) {
  for (Access& access : accesses) access.offset = storages.at(access.tensor).offset(access.subscripts);
  // A remainder along a parallel loop is a shuffle, which a vector does better than a short loop.
  while (split_one(reduced, true) || split_one(parallel, false)) {
  }
  sort(parallel, accesses.back().offset, nominal);
  sort(reduced, accesses.front().offset, nominal);
  while (merge_one(parallel) || merge_one(reduced)) {
  }
}

/// Emits one iteration into a kernel that is thrown away, and notes its accesses.
void Nest::trace(const plan::Group& group) {
  kernel::Builder builder;
  Storages storages;
  ir::ValueMap<Value> tensors;
  for (const Value& tensor : tensors_in_memory(group)) {
    const Value buffer = builder.buffer(kernel::Memory::Output, tensor->type);
    storages[tensor] = {tensor->type, Layout(), ir::IndexMap::identity(index::make_axes(tensor->shape())),
                        buffer};
    tensors[buffer] = tensor;
  }
  Emitter emitter(builder, group, storages);
  const auto record = [&](std::optional<size_t> factor, const std::function<void()>& emit) {
    // An index is loaded before the access that uses it.
    Exprs indices;
    Variables bound;
    for (const Value& op : builder.region(emit)) {
      if (op->is(kernel::kBind)) bound.push_back(op->axes[0]);
      if (!kernel::is_access(*op)) continue;
      const Exprs& subscripts = op->map(0).results;
      const bool is_looked_up =
          std::ranges::any_of(bound, [&](const Variable& at) { return depends_on(subscripts, at); });
      accesses.push_back({tensors.at(op->operand(0)), subscripts, factor, is_looked_up ? indices : Exprs{}});
      if (!is_float(op->operand(0)->element())) indices.append_range(subscripts);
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
    return access.factor == factor && depends_on(access.subscripts, loop);
  });
}

void Nest::substitute(const index::Substitution& substitution) {
  point = substitution(point);
  has_term = has_term.substitute(substitution);
  for (Access& access : accesses) {
    access.subscripts = substitution(access.subscripts);
    access.indices = substitution(access.indices);
    access.offset = substitution(access.offset);
  }
}

bool Nest::split_one(Variables& loops, bool also_at_remainders) {
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    for (const Access& access : accesses) {
      const auto divisor = find_divisor(access.offset, *loop, index::AtomKind::FloorDiv);
      const auto period = find_divisor(access.offset, *loop, index::AtomKind::Mod);
      // Lanes that stay together for a whole cache line are no shuffle.
      if (!divisor || (!also_at_remainders && period && period->range().high < 16)) continue;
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
