#include "schedule/schedule.h"

#include <algorithm>

#include "schedule/cpu/rows.h"
#include "schedule/cpu/tiles.h"

namespace intarsia::schedule {
namespace {

void declare_sizes(ir::Function& kernel, const ir::Function& graph) {
  Variables used;
  ir::for_each_op(kernel.body, [&](const Value& op) {
    for (const Variable& variable : free_variables(*op)) collect_variables(variable, used);
  });
  for (const ir::Size& size : graph.sizes) {
    if (std::ranges::count(used, size.symbol) > 0) kernel.sizes.push_back({size.symbol});
  }
}

}  // namespace

Scheduled schedule_for_cpu(const plan::Group& group, const plan::Plan& plan, const machine::Cpu& cpu) {
  cpu::Problem problem(group, plan, cpu);
  const cpu::Tiling tiling = choose_tiling(problem);
  kernel::Builder builder;
  if (needs_rows(problem) || (!problem.nest.reduced.empty() && rows_cost(problem) < tiling.cost)) {
    emit_rows(builder, problem);
  } else {
    pack_weights(problem, tiling);
    emit_tiles(builder, problem, tiling);
  }
  declare_sizes(builder.function(), plan.graph);
  return {builder.finish(), std::move(problem.arguments)};
}

}  // namespace intarsia::schedule
