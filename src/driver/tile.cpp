#include "driver/tile.h"

#include "driver/cache.h"
#include "driver/parallel.h"
#include "driver/tile_assemble.h"
#include "driver/tile_passes.h"
#include "ir/text.h"
#include "kernel/gpu/place_shared.h"
#include "runtime/processor.h"
#include "support/text.h"
#include "target/llvm/compile.h"

namespace intarsia::driver {
namespace {

Machine resolve_machine(const TileOptions& options) {
  check_disabled(options.disable, tile_optimizations());
  return machine::find_cpu(options.target, runtime::has_feature);
}

runtime::Digest key_of(const TileProgram& tiles, const TileOptions& options, const Machine& machine) {
  runtime::Hasher hasher;
  for (const auto& [name, type, is_number] : tiles.parameters)
    hasher.add(fmt::format("{} {} {}", quote(name), to_string(type), is_number));
  for (const ir::Function& kernel : tiles.kernels) hasher.add(to_string(kernel));
  hasher.add(join(options.outputs));
  return cache_key(hasher.digest(), {.disable = options.disable},
                   std::visit([](const auto& each) { return to_string(each); }, machine));
}

runtime::Program build(const TileProgram& tiles, const TileOptions& options, const Machine& machine) {
  runtime::Program program = assemble_launches(tiles, options.outputs);
  const auto& cpu = std::get<machine::Cpu>(machine);
  program.target = cpu.name;
  program.features = cpu.features;
  for (runtime::Launch& launch : program.launches) {
    const ir::Function lowered = lower_tiles(tiles.kernels[launch.kernel], machine, options.disable);
    auto [bytes, entry] = target::compile(lowered, cpu);
    program.kernels.push_back({std::move(bytes), entry});
    launch.scratch_bytes = program.registers.size();
    program.registers.push_back(constant_value(kernel::scratch_offsets(lowered).back()));
  }
  return program;
}

}  // namespace

std::vector<std::string> tile_optimizations() { return {"insert-barriers", "peel"}; }

TileKernel::TileKernel(TileProgram program, TileOptions options)
    : program_(std::move(program)), options_(std::move(options)) {
  executor_ = std::make_unique<runtime::Executor>(build(program_, options_, resolve_machine(options_)),
                                                  options_.threads);
  (void)key_of;
}

std::string TileKernel::emit(Stage stage) const {
  const Machine machine = resolve_machine(options_);
  return join(program_.kernels, "\n", [&](const ir::Function& kernel) {
    if (stage == Stage::Graph) return to_string(kernel);
    const ir::Function lowered = lower_tiles(kernel, machine, options_.disable);
    return stage == Stage::Kernel   ? to_string(lowered)
           : stage == Stage::Source ? target::to_llvm_ir(lowered, std::get<0>(machine))
                                    : target::to_assembly(lowered, std::get<0>(machine));
  });
}

std::string TileKernel::report() const {
  (void)simulator_;
  return "{}";
}

}  // namespace intarsia::driver
