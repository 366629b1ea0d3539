#include "schedule/schedule.h"

#include <algorithm>

#include "schedule/cpu/chain.h"
#include "schedule/cpu/cost.h"
#include "schedule/cpu/rows.h"
#include "schedule/cpu/tiles.h"

namespace intarsia::schedule {
namespace {

using cpu::Problem;
using kernel::Memory;

void declare_sizes(ir::Function& kernel, const std::vector<ir::Size>& sizes) {
  Variables used;
  ir::for_each_op(kernel.body, [&](const Value& op) {
    for (const Variable& variable : free_variables(*op)) collect_variables(variable, used);
  });
  for (const ir::Size& size : sizes) {
    if (std::ranges::contains(used, size.symbol)) kernel.sizes.push_back({size.symbol});
  }
}

/// Chooses a group's schedule, which may change the layout of its weights.
cpu::Stage choose_schedule(Problem& problem) {
  problem.nest.arrange(problem.storages, problem.nominal);
  const Variable loop = std::ranges::min(cpu::vector_loops(problem.nest), {}, [&](const Variable& along) {
    return cpu::VectorCost(problem, along).total();
  });
  if (std::ranges::contains(problem.nest.reduced, loop)) {
    return [&problem, loop](const cpu::Region& region) { emit_rows(region, problem, loop); };
  }
  const cpu::Tiling tiling = choose_tiling(problem, loop);
  pack_weights(problem, tiling);
  return [&problem, tiling](const cpu::Region& region) { emit_tiles(region, problem, tiling); };
}

/// Declares the arguments, and after them the scratch memory between stages.
std::vector<plan::Buffer> declare_buffers(kernel::Builder& builder, std::span<Problem> problems) {
  std::vector<plan::Buffer> arguments;
  const auto declare = [&](Problem& problem, const Value& tensor, Memory memory) {
    Storage& storage = problem.storages.at(tensor);
    if (memory != Memory::Scratch)
      arguments.push_back({problem.group.places.at(tensor).buffer.tensor, storage.layout});
    return storage.buffer = builder.buffer(memory, storage.type, storage.layout);
  };
  Value handed;
  for (Problem& problem : problems) {
    for (const Value& tensor : tensors_in_memory(problem.group)) {
      if (tensor != handed && tensor != problem.group.root()) declare(problem, tensor, Memory::Input);
    }
    handed = problem.group.root();
  }
  declare(problems.back(), handed, Memory::Output);
  for (size_t i = 0; i + 1 < problems.size(); ++i) {
    const Value& root = problems[i].group.root();
    problems[i + 1].storages.at(root).buffer = declare(problems[i], root, Memory::Scratch);
  }
  return arguments;
}

}  // namespace

Scheduled CpuScheduler::schedule(const plan::Chain& chain) const {
  std::vector<Problem> problems;
  for (size_t i = 0; i < chain.stages.size(); ++i) {
    const plan::Group& group = chain.stages[i];
    Storages storages;
    for (const Value& tensor : tensors_in_memory(group))
      storages[tensor] = Storage::at(tensor, group.places.at(tensor));
    if (i > 0) storages[chain.stages[i - 1].root()] = cpu::rows_in_flight(chain, i - 1);
    if (i < chain.links.size()) storages[group.root()] = cpu::rows_in_flight(chain, i);
    problems.push_back({group, cpu_, nominal_, Nest(group, cpu::outer_axes(chain, i)), std::move(storages)});
  }
  std::vector<cpu::Stage> stages;
  std::ranges::transform(problems, std::back_inserter(stages), choose_schedule);

  kernel::Builder builder;
  std::vector<plan::Buffer> arguments = declare_buffers(builder, problems);
  cpu::emit_chain(builder, chain, stages);
  declare_sizes(builder.function(), sizes_);
  return {builder.finish(), std::move(arguments)};
}

plan::GroupCosts CpuScheduler::costs(const plan::Group& group) const {
  const auto problem = std::make_shared<const Problem>(Problem{group, cpu_, nominal_, Nest(group)});
  std::vector<cpu::VectorCost> ways;
  std::vector<double> work;
  for (const Variable& loop : cpu::vector_loops(problem->nest))
    work.push_back(ways.emplace_back(*problem, loop).work());

  const auto accesses = [problem, ways](const Value& tensor, const plan::Place& place) {
    const auto size = [&](const Expr& e) {
      return static_cast<double>(std::max<int64_t>(problem->nominal(e), 1));
    };
    const Exprs& shape = place.buffer.tensor->shape();
    // Padding takes room in the caches.
    const double spread = size(place.buffer.layout.stored_size(shape)) / size(product(shape));
    std::vector<double> costs(ways.size());
    for (const Nest::Access& access : problem->nest.accesses) {
      if (access.tensor != tensor) continue;
      Exprs subscripts = access.subscripts;
      std::ranges::transform(subscripts, place.corner, subscripts.begin(), std::plus());
      const Expr offset = place.buffer.layout.offset(shape, subscripts);
      for (size_t way = 0; way < ways.size(); ++way) costs[way] += spread * ways[way].access(access, offset);
    }
    return costs;
  };
  return {std::move(work), accesses};
}

}  // namespace intarsia::schedule
