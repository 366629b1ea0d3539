// The whole compiler, in order: simplify the graph, plan it, and lower each kernel that a schedule writes.

#include "driver/passes.h"

#include <algorithm>
#include <cstdlib>

#include "graph/passes/compose_views.h"
#include "graph/passes/fold_constants.h"
#include "graph/passes/fold_requantization.h"
#include "graph/passes/fold_scales.h"
#include "graph/passes/fold_shuffles.h"
#include "graph/passes/group_channels.h"
#include "graph/passes/merge_concats.h"
#include "graph/passes/move_quantization.h"
#include "graph/passes/repeat_dequantization.h"
#include "ir/clean.h"
#include "ir/verify.h"
#include "kernel/passes/apply_layouts.h"
#include "kernel/passes/distribute.h"
#include "kernel/passes/expand_math.h"
#include "kernel/passes/expand_quantization.h"
#include "kernel/passes/fold_conditions.h"
#include "kernel/passes/peel.h"
#include "kernel/passes/unroll.h"
#include "kernel/passes/vectorize.h"
#include "plan/chain.h"
#include "plan/copies.h"
#include "plan/fusion.h"
#include "plan/integer_products.h"
#include "plan/isolate.h"
#include "plan/layouts.h"
#include "runtime/processor.h"
#include "schedule/schedule.h"
#include "support/text.h"

namespace intarsia {
namespace driver {
namespace {

constexpr std::string_view kAssignLayouts = "assign-layouts";
constexpr std::string_view kFuse = "fuse";
constexpr std::string_view kChain = "chain";
constexpr std::string_view kSliceBatch = "slice-batch";

const Pass kDeadCode{"eliminate-dead-code", ir::eliminate_dead_code};
const Pass kCommonOps{"eliminate-common-ops", ir::eliminate_common_ops};
const Pass kFoldConstants{"fold-constants", graph::fold_constants, true};

const Pass kComposeViews{"compose-views", graph::compose_views, true};
const Pass kMergeConcats{"merge-concats", graph::merge_concats, true};

const std::array kKernelPasses = std::to_array<Pass>({
    {"apply-layouts", kernel::apply_layouts},
    {"peel", kernel::peel, true},
    {"expand-math", kernel::expand_math},
    {"expand-quantization", kernel::expand_quantization},
    {"vectorize", kernel::vectorize},
    {"unroll", kernel::unroll},
    {"fold-conditions", kernel::fold_conditions},
    kCommonOps,
    kDeadCode,
    {"distribute", kernel::distribute},
});

bool is_enabled(std::string_view name, const CompileOptions& options) {
  return !options.disable.contains(std::string(name));
}

}  // namespace

ir::Function run_passes(std::span<const Pass> passes, ir::Function function, const ir::Dialect& dialect,
                        const std::set<std::string>& disable) {
  static const bool verifies_each = std::getenv("INTARSIA_VERIFY") != nullptr;
  for (const Pass& pass : passes) {
    if (disable.contains(std::string(pass.part_of))) continue;
    function = pass.run(function);
    if (!verifies_each && &pass != &passes.back()) continue;
    with_context([&] { return fmt::format("after {}", pass.name); }, [&] { ir::verify(function, dialect); });
  }
  return function;
}

void check_disabled(const std::set<std::string>& disable, const std::vector<std::string>& known) {
  for (const std::string& name : disable) {
    check<InvalidInput>(std::ranges::contains(known, name), "there is no optimisation {}; there are {}",
                        quote(name), join(known, ", ", std::identity()));
  }
}

std::vector<Pass> graph_passes(const machine::Cpu& cpu) {
  return {
      kDeadCode,
      kFoldConstants,
      kComposeViews,
      kCommonOps,
      kDeadCode,
      {"move-quantization", graph::move_quantization, true},
      kComposeViews,
      kDeadCode,
      {"integer-products", std::bind_back(plan::use_integer_products, cpu), true},
      kDeadCode,
      kFoldConstants,
      kDeadCode,
      {"fold-requantization", graph::fold_requantization, true},
      kDeadCode,
      {"fold-scales", graph::fold_scales, true},
      kCommonOps,
      kDeadCode,
      kFoldConstants,
      kMergeConcats,
      kComposeViews,
      kDeadCode,
      {"group-channels", graph::group_channels, true},
      kDeadCode,
      kFoldConstants,
      kMergeConcats,
      kComposeViews,
      kDeadCode,
      {"fold-shuffles", graph::fold_shuffles, true},
      kDeadCode,
      kFoldConstants,
      {"repeat-dequantization", graph::repeat_dequantization, false, kFuse},
      kDeadCode,
  };
}

std::span<const Pass> kernel_passes() { return kKernelPasses; }

machine::Cpu resolve_target(const CompileOptions& options) {
  check_disabled(options.disable, optimizations());
  return machine::find_cpu(options.target, runtime::has_feature);
}

ir::Function simplify(ir::Function graph, const CompileOptions& options) {
  return run_passes(graph_passes(resolve_target(options)), std::move(graph), graph::dialect(),
                    options.disable);
}

plan::SlicedGraph slice(ir::Function simplified, const CompileOptions& options) {
  if (!is_enabled(kSliceBatch, options)) return {std::move(simplified)};
  return plan::slice_batch(std::move(simplified), resolve_target(options));
}

plan::Plan make_plan(const ir::Function& simplified, const CompileOptions& options) {
  const machine::Cpu cpu = resolve_target(options);
  plan::Plan plan{plan::isolate_destinations(simplified)};
  const schedule::CpuScheduler scheduler(plan.graph, cpu);
  plan.chains = plan::assign_layouts(
      plan.graph, is_enabled(kFuse, options) ? plan::fuse(plan.graph) : plan::separate(plan.graph),
      is_enabled(kAssignLayouts, options) ? plan::vector_layouts(cpu) : plan::row_major_only(),
      [&](const plan::Group& group) { return scheduler.costs(group); });
  plan::drop_idle_copies(plan);
  if (is_enabled(kFuse, options) && is_enabled(kChain, options)) plan::join_chains(plan, cpu);
  return plan;
}

ir::Function lower(ir::Function kernel, const CompileOptions& options) {
  return run_passes(kKernelPasses, std::move(kernel), kernel::dialect(), options.disable);
}

}  // namespace driver

std::vector<std::string> optimizations() {
  std::set<std::string> names{std::string(driver::kAssignLayouts), std::string(driver::kFuse),
                              std::string(driver::kChain), std::string(driver::kSliceBatch)};
  const std::vector<driver::Pass> graph_passes = driver::graph_passes({});
  for (const auto passes : {std::span(graph_passes), driver::kernel_passes()}) {
    for (const driver::Pass& pass : passes) {
      if (pass.is_optional) names.emplace(pass.name);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace intarsia
