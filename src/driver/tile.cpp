#include "driver/tile.h"

#include <charconv>

#include "driver/cache.h"
#include "driver/simulated_device.h"
#include "driver/simulation_report.h"
#include "driver/tile_assemble.h"
#include "driver/tile_passes.h"
#include "ir/text.h"
#include "kernel/gpu/place_shared.h"
#include "runtime/cuda/device.h"
#include "runtime/processor.h"
#include "runtime/webgpu/device.h"
#include "support/text.h"
#include "target/cuda/nvrtc.h"
#include "target/cuda/print.h"
#include "target/llvm/compile.h"
#include "target/wgsl/print.h"

namespace intarsia::driver {
namespace {

using machine::Gpu;

constexpr std::string_view kCudaPrefix = "cuda:";

/// The simulator stands for an adapter with the limits of a desktop's.
Gpu resolve_webgpu(bool is_simulated) {
  const runtime::WebGpuLimits limits =
      is_simulated ? runtime::WebGpuLimits{1024, 48 << 10, 32} : runtime::webgpu_limits();
  // One binding may go to the fault.
  Gpu gpu = machine::webgpu(limits.most_threads, limits.shared_bytes,
                            limits.most_buffers - (limits.most_trips > 0));
  gpu.most_trips = limits.most_trips;
  return gpu;
}

Machine resolve_machine(const TileOptions& options) {
  check_disabled(options.disable, tile_optimizations());
  const std::string& target = options.target;
  if (target == "webgpu") return resolve_webgpu(options.simulate);
  if (target == "cuda") return machine::cuda(options.simulate ? 80 : runtime::cuda_capability(0));
  if (target.starts_with("cpu")) return machine::find_cpu(target, runtime::has_feature);
  constexpr std::string_view kNamed = "cuda:sm_";
  int capability = 0;
  check<Unsupported>(
      target.starts_with(kNamed) &&
          std::from_chars(target.data() + kNamed.size(), target.data() + target.size(), capability).ptr ==
              target.data() + target.size(),
      "there is no target {}; the targets are cpu, webgpu, cuda, and those such as cpu:avx2 and cuda:sm_90",
      quote(target));
  return machine::cuda(capability);
}

bool is_cuda(const Machine& machine) {
  return std::holds_alternative<Gpu>(machine) && std::get<Gpu>(machine).language == Gpu::Language::Cuda;
}

std::string to_source(const ir::Function& lowered, const Machine& machine, const runtime::Program& program) {
  if (const auto* cpu = std::get_if<machine::Cpu>(&machine)) return target::to_llvm_ir(lowered, *cpu);
  if (is_cuda(machine)) return target::to_cuda(lowered);
  target::ShaderInterface interface{.tests_loops = std::get<Gpu>(machine).most_trips > 0};
  // All the launches take the same arguments.
  for (const auto& [storage, index] : program.launches[0].buffers)
    interface.is_writable.push_back(storage == runtime::Storage::Output ||
                                    program.inputs[index].use == runtime::Use::Updated);
  return target::to_wgsl(lowered, interface);
}

runtime::Kernel to_code(const ir::Function& lowered, const Machine& machine,
                        const runtime::Program& program) {
  if (const auto* cpu = std::get_if<machine::Cpu>(&machine)) {
    auto [bytes, entry] = target::compile(lowered, *cpu);
    return {std::move(bytes), entry};
  }
  const std::string source = to_source(lowered, machine, program);
  const Gpu& gpu = std::get<Gpu>(machine);
  // The letter opens the instructions that only this architecture has.
  if (is_cuda(machine))
    return {target::compile_cuda(source,
                                 gpu.name.substr(kCudaPrefix.size()) + (gpu.has_group_product ? "a" : ""))};
  const auto bytes = std::as_bytes(std::span(source));
  return {{bytes.begin(), bytes.end()}};
}

runtime::Program build(const TileProgram& tiles, const TileOptions& options, const Machine& machine) {
  runtime::Program program = assemble_launches(tiles, options.outputs);
  program.target = std::visit([](const auto& each) { return each.name; }, machine);
  if (const auto* cpu = std::get_if<machine::Cpu>(&machine)) program.features = cpu->features;
  for (runtime::Launch& launch : program.launches) {
    const ir::Function lowered = lower_tiles(tiles.kernels[launch.kernel], machine, options.disable);
    program.kernels.push_back(to_code(lowered, machine, program));
    if (const auto* gpu = std::get_if<Gpu>(&machine); gpu && gpu->most_trips > 0) {
      launch.faults = {
          fmt::format("this adapter ends a thread's loops after {} trips, and the kernel needs more; give "
                      "each thread less work",
                      gpu->most_trips)};
    }
    launch.shared_bytes = kernel::shared_bytes(lowered);
    launch.scratch_bytes = program.registers.size();
    program.registers.push_back(constant_value(kernel::scratch_offsets(lowered).back()));
  }
  return program;
}

runtime::Digest key_of(const TileProgram& tiles, const TileOptions& options, const Machine& machine) {
  runtime::Hasher hasher;
  for (const auto& [name, type, is_number] : tiles.parameters)
    hasher.add(fmt::format("{} {} {}", quote(name), to_string(type), is_number));
  for (const ir::Function& kernel : tiles.kernels) hasher.add(to_string(kernel));
  hasher.add(join(options.outputs));
  hasher.add(is_cuda(machine) ? target::cuda_version() : "");
  return cache_key(hasher.digest(), {.disable = options.disable},
                   std::visit([](const auto& each) { return to_string(each); }, machine));
}

runtime::Program find_or_build(const TileProgram& tiles, const TileOptions& options, const Machine& machine) {
  const std::optional<Cache> cache = options.cache ? Cache::from_environment() : std::nullopt;
  if (!cache) return build(tiles, options, machine);
  const runtime::Digest key = key_of(tiles, options, machine);
  if (auto found = cache->find(key, std::nullopt)) return std::move(*found);
  runtime::Program program = build(tiles, options, machine);
  cache->store(key, std::nullopt, {}, {}, program);
  return program;
}

}  // namespace

std::vector<std::string> tile_optimizations() { return {"insert-barriers", "peel"}; }

TileKernel::TileKernel(TileProgram program, TileOptions options)
    : program_(std::move(program)), options_(std::move(options)) {
  const Machine machine = resolve_machine(options_);
  if (options_.simulate) {
    runtime::Program launches = assemble_launches(program_, options_.outputs);
    launches.kernels.assign(program_.kernels.size(), {{std::byte{}}});
    std::vector<ir::Function> lowered;
    for (const ir::Function& kernel : program_.kernels)
      lowered.push_back(lower_tiles(kernel, machine, options_.disable));
    executor_ = std::make_unique<runtime::Executor>(std::move(launches), [&](const runtime::Program& own) {
      auto device = std::make_unique<SimulatedDevice>(own, std::move(lowered));
      simulator_ = device.get();
      return device;
    });
  } else if (std::holds_alternative<Gpu>(machine)) {
    executor_ =
        std::make_unique<runtime::Executor>(find_or_build(program_, options_, machine),
                                            is_cuda(machine) ? runtime::open_cuda : runtime::open_webgpu);
  } else {
    executor_ =
        std::make_unique<runtime::Executor>(find_or_build(program_, options_, machine), options_.threads);
  }
}

std::string TileKernel::emit(Stage stage) const {
  const Machine machine = resolve_machine(options_);
  return join(program_.kernels, "\n", [&](const ir::Function& kernel) {
    if (stage == Stage::Graph) return to_string(kernel);
    const ir::Function lowered = lower_tiles(kernel, machine, options_.disable);
    if (stage != Stage::Assembly)
      return stage == Stage::Source
                 ? to_source(lowered, machine, assemble_launches(program_, options_.outputs))
                 : to_string(lowered);
    check<Unsupported>(std::holds_alternative<machine::Cpu>(machine),
                       "only the code of a CPU can be shown as assembly");
    return target::to_assembly(lowered, std::get<machine::Cpu>(machine));
  });
}

std::string TileKernel::report() const {
  check<InvalidInput>(simulator_ != nullptr, "only a simulated kernel has a report");
  return to_json(simulator_->report());
}

}  // namespace intarsia::driver
