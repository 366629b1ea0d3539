#include "schedule/cpu/chain.h"

namespace intarsia::schedule::cpu {
namespace {

using kernel::Loop;

int64_t rows_needed(const plan::Link& reach) { return reach.last - reach.first + 1; }

}  // namespace

Variables outer_axes(const plan::Chain& chain, size_t stage) {
  if (chain.links.empty()) return {};
  return stage < chain.links.size() ? chain.links[stage].written : chain.links.back().read;
}

Storage rows_in_flight(const plan::Chain& chain, size_t stage) {
  const plan::Group& group = chain.stages[stage];
  Storage storage = Storage::at(group.root(), group.destination());
  for (const int axis : chain.links[stage].axes) {
    storage.type.shape[axis] =
        axis == chain.links[stage].axes.back() ? rows_needed(chain.reaches()[stage]) : 1;
    storage.place.results[axis] = storage.place.results[axis] % storage.type.shape[axis];
  }
  return storage;
}

void emit_chain(kernel::Builder& builder, const plan::Chain& chain, std::span<const Stage> stages) {
  if (chain.links.empty()) {
    stages[0]({builder, {}, Loop::Parallel});
    return;
  }
  const Variables& loops = chain.links.back().read;
  const std::vector<plan::Link> reaches = chain.reaches();
  index::Substitution block;
  for_each_point(builder, Loop::Parallel, loops, block, [&] {
    Exprs point = block(index::to_exprs(loops));
    const Expr last_row = point.back();
    const Expr is_warm = min(builder.resumed(), last_row);
    for (size_t i = 0; i < stages.size(); ++i) {
      const Variables axes = outer_axes(chain, i);
      const plan::Link& reach = reaches[i];
      const Expr count = rows_needed(reach) - is_warm * std::max<int64_t>(rows_needed(reach) - reach.step, 0);
      builder.loop(Loop::Serial, "step", count, [&](const Expr& step) {
        const Expr row = last_row * reach.step + reach.last + 1 - count + step;
        builder.when(Predicate::within(row, axes.back().extent()), [&] {
          point.back() = builder.let("row", axes.back().extent(), row);
          stages[i]({builder, {axes, point}, Loop::Serial});
        });
      });
    }
  });
}

}  // namespace intarsia::schedule::cpu
