// The compiler of tile programs, in order: what all targets share, and then the way to a CPU or to a GPU.

#include "driver/tile_passes.h"

#include <algorithm>

#include "ir/clean.h"
#include "kernel/cpu/loop_threads.h"
#include "kernel/cpu/lower_spreads.h"
#include "kernel/cpu/tile_gemms.h"
#include "kernel/gpu/choose_swizzles.h"
#include "kernel/gpu/convert_bit_fields.h"
#include "kernel/gpu/form_async_copies.h"
#include "kernel/gpu/infer_partitions.h"
#include "kernel/gpu/map_threads.h"
#include "kernel/gpu/number_blocks.h"
#include "kernel/gpu/pack_words.h"
#include "kernel/gpu/pipeline.h"
#include "kernel/gpu/place_shared.h"
#include "kernel/passes/apply_layouts.h"
#include "kernel/passes/check_lanes.h"
#include "kernel/passes/expand_atomics.h"
#include "kernel/passes/expand_halves.h"
#include "kernel/passes/expand_math.h"
#include "kernel/passes/fold_conditions.h"
#include "kernel/passes/peel.h"
#include "kernel/passes/vectorize.h"
#include "kernel/tile/insert_barriers.h"
#include "kernel/tile/shorten_gemms.h"
#include "kernel/tile/split_reductions.h"
#include "kernel/tile/widen_sums.h"

namespace intarsia::driver {
namespace {

using enum ElementType;
using ir::Scalar;
using Passes = std::vector<Pass>;

/// A pass that takes more than the kernel.
template <class Run, class... Arguments>
auto with(Run run, const Arguments&... arguments) {
  return std::bind_back(run, arguments...);
}

Passes joined(std::initializer_list<std::span<const Pass>> lists) {
  Passes all;
  for (const auto list : lists) all.append_range(list);
  return all;
}

const Pass kDeadCode{"eliminate-dead-code", ir::eliminate_dead_code};
const Pass kBarriers{"insert-barriers", kernel::insert_barriers, true};
const Pass kApplyLayouts{"apply-layouts", kernel::apply_layouts};

const Passes kSharedPasses{
    kDeadCode,
    {"split-reductions", kernel::split_reductions},
    {"widen-sums", kernel::widen_sums},
    {"shorten-gemms", kernel::shorten_gemms, true, "peel"},
};

Passes cpu_passes(const machine::Cpu& cpu) {
  const Passes own{
      kBarriers,
      {"loop-threads", kernel::loop_threads},
      {"tile-gemms", with(kernel::tile_gemms, cpu)},
      kApplyLayouts,
      {"lower-spreads", with(kernel::lower_spreads, cpu)},
      {"check-lanes", with(kernel::check_lanes, kernel::Reach::Anywhere)},
      {"expand-atomics", with(kernel::expand_atomics,
                              [](Scalar function, ElementType type) {
                                return function == Scalar::Add && info(type).bits >= 32;
                              })},
      {"expand-halves", with(kernel::expand_halves,
                             [](ElementType from, ElementType to) { return from != BF16 && to != BF16; })},
  };
  return joined({kSharedPasses, own, kernel_passes()});
}

bool is_cuda_atomic(Scalar function, ElementType type) {
  return info(type).bits >= 32 &&
         (function == Scalar::Add || (!is_float(type) && function != Scalar::Multiply));
}

Passes gpu_passes(const machine::Gpu& gpu, int64_t most_stages) {
  const Passes to_threads{
      {"infer-partitions", with(kernel::infer_partitions, gpu)},
      {"pipeline", with(kernel::pipeline, gpu, most_stages)},
      kDeadCode,
      {"place-shared", kernel::place_shared},
      kBarriers,
      {"map-threads", with(kernel::map_threads, gpu)},
      {"choose-swizzles", kernel::choose_swizzles},
      {"number-blocks", kernel::number_blocks},
      kApplyLayouts,
      {"peel", kernel::peel, true},
      {"check-lanes", with(kernel::check_lanes, kernel::Reach::Aligned)},
      {"vectorize", kernel::vectorize_aligned},
      {"fold-conditions", kernel::fold_conditions},
  };
  const Passes to_cuda{
      {"form-async-copies", kernel::form_async_copies},
      {"expand-atomics", with(kernel::expand_atomics, is_cuda_atomic)},
      {"expand-halves", with(kernel::expand_halves, [](ElementType, ElementType) { return true; })},
      {"convert-bit-fields", kernel::convert_bit_fields},
      {"expand-math", with(kernel::expand_math_except,
                           std::set{Scalar::Exp, Scalar::Exp2, Scalar::Log, Scalar::Sin, Scalar::Cos})},
  };
  // WGSL leaves the rounding to float16 open, and its sine has only 11 bits.
  const Passes to_wgsl{
      {"expand-atomics", with(kernel::expand_atomics, [](Scalar, ElementType) { return true; })},
      {"pack-words", kernel::pack_words},
      {"expand-halves",
       with(kernel::expand_halves, [](ElementType from, ElementType) { return from == F16; })},
      {"expand-math", with(kernel::expand_math_except, std::set{Scalar::Exp, Scalar::Exp2, Scalar::Log})},
  };
  const Passes tidy{{"eliminate-common-ops", ir::eliminate_common_ops}, kDeadCode};
  return joined(
      {kSharedPasses, to_threads, gpu.language == machine::Gpu::Language::Cuda ? to_cuda : to_wgsl, tidy});
}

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
