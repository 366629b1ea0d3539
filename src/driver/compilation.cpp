#include "driver/compilation.h"

#include "driver/parallel.h"
#include "driver/passes.h"
#include "driver/report.h"
#include "ir/text.h"
#include "kernel/passes/distribute.h"
#include "support/error.h"

namespace intarsia::driver {

Compilation::Compilation(const ir::Function& graph, const CompileOptions& options)
    : Compilation(slice(simplify(graph, options), options), options) {}

Compilation::Compilation(const plan::SlicedGraph& sliced, const CompileOptions& options)
    : cpu(resolve_target(options)), slicing(sliced.slicing), plan(make_plan(sliced.graph, options)) {
  std::unordered_map<std::string, size_t> by_text;
  std::vector<size_t> first_users;
  const schedule::CpuScheduler scheduler(plan.graph, cpu);
  for (const plan::Chain& chain : plan.chains) {
    auto [kernel, arguments] = scheduler.schedule(chain);
    const auto [entry, is_new] = by_text.emplace(to_string(kernel), kernels.size());
    if (is_new) first_users.push_back(steps.size());
    steps.push_back({std::move(arguments), entry->second, kernel::block_count(kernel)});
    if (is_new) kernels.push_back(std::move(kernel));
  }
  parallel_for(kernels.size(), [&](size_t i) {
    with_context([&] { return describe_nodes(plan.chains[first_users[i]]); },
                 [&] { kernels[i] = lower(std::move(kernels[i]), options); });
  });
}

}  // namespace intarsia::driver
