// The compiler of tile programs, in order: what all targets share, and then the way to a CPU or to a GPU.

#include "driver/tile_passes.h"

#include <algorithm>

#include "ir/clean.h"
#include "kernel/cpu/loop_threads.h"
#include "kernel/cpu/lower_spreads.h"
#include "kernel/cpu/tile_gemms.h"
#include "kernel/gpu/place_shared.h"
#include "kernel/passes/apply_layouts.h"
#include "kernel/passes/check_lanes.h"
#include "kernel/passes/expand_atomics.h"
#include "kernel/passes/expand_halves.h"
#include "kernel/tile/insert_barriers.h"
#include "kernel/tile/shorten_gemms.h"
#include "kernel/tile/split_reductions.h"
#include "kernel/tile/widen_sums.h"
// GPU_INCLUDES

namespace intarsia::driver {
namespace {

using enum ElementType;
using ir::Scalar;
using Passes = std::vector<Pass>;

/// A pass that takes more than the kernel.
template <class Run, class... Arguments>
auto with(Run run, Arguments... arguments) {
  return [=](const ir::Function& kernel) { return run(kernel, arguments...); };
}

Passes joined(std::initializer_list<std::span<const Pass>> lists) {
  Passes all;
  for (const auto list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

const Pass kDeadCode{"eliminate-dead-code", ir::eliminate_dead_code};
const Pass kBarriers{"insert-barriers", kernel::insert_barriers, true};
const Pass kApplyLayouts{"apply-layouts", kernel::apply_layouts};
const Pass kCheckLanes{"check-lanes", kernel::check_lanes};

const Passes kSharedPasses{
    kDeadCode,
    {"split-reductions", kernel::split_reductions},
    {"widen-sums", kernel::widen_sums},
    {"peel", kernel::shorten_gemms, true},
};

Passes cpu_passes(const machine::Cpu& cpu) {
  const Passes own{
      kBarriers,
      {"loop-threads", kernel::loop_threads},
      {"tile-gemms", with(kernel::tile_gemms, cpu)},
      kApplyLayouts,
      {"lower-spreads", with(kernel::lower_spreads, cpu)},
      kCheckLanes,
      {"expand-atomics", with(kernel::expand_atomics,
                              [](Scalar function, ElementType type) {
                                return function == Scalar::Add && info(type).bits >= 32;
                              })},
      {"expand-halves", with(kernel::expand_halves,
                             [](ElementType from, ElementType to) { return from != BF16 && to != BF16; })},
  };
  return joined({kSharedPasses, own, kernel_passes()});
}

// GPU_PASSES
Passes gpu_passes(const machine::Gpu&, int64_t) { return {}; }

int64_t most_stages(const ir::Function& kernel) {
  int64_t most = 1;
  ir::for_each_op(kernel.body, [&](const ir::Value& op) {
    most = std::max(most, op->is(kernel::kPipeline) ? constant_value(op->get<ir::Expr>()) : 1);
  });
  return most;
}

void check_limit(const machine::Gpu& gpu, std::string_view what, int64_t needed, int64_t limit) {
  check<Unsupported>(needed <= limit, "the kernel needs {} {}, and the limit of {} is {}", needed, what,
                     gpu.name, limit);
}

}  // namespace

std::vector<Pass> tile_passes(const Machine& machine, int64_t most_stages) {
  const auto* gpu = std::get_if<machine::Gpu>(&machine);
  return gpu ? gpu_passes(*gpu, most_stages) : cpu_passes(std::get<machine::Cpu>(machine));
}

ir::Function lower_tiles(const ir::Function& kernel, const Machine& machine,
                         const std::set<std::string>& disable) {
  constexpr int64_t kMostStages = 16;
  const auto lower = [&](int64_t stages) {
    return run_passes(tile_passes(machine, stages), kernel, kernel::dialect(), disable);
  };
  const auto* gpu = std::get_if<machine::Gpu>(&machine);
  if (!gpu) return lower(1);
  check_limit(*gpu, "threads in a block", constant_value(kernel::thread_of(kernel).extent()),
              gpu->most_threads);
  check_limit(
      *gpu, "arguments",
      std::ranges::count_if(kernel.body, [](const ir::Value& op) { return kernel::is_argument(*op); }),
      gpu->most_buffers);
  for (int64_t stages = std::min(most_stages(kernel), kMostStages);; --stages) {
    ir::Function lowered = lower(stages);
    if (stages == 1)
      check_limit(*gpu, "bytes of shared memory", kernel::shared_bytes(lowered), gpu->shared_bytes);
    if (kernel::shared_bytes(lowered) <= gpu->shared_bytes) return lowered;
  }
}

}  // namespace intarsia::driver
