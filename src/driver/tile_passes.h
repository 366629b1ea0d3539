#pragma once

#include <variant>

#include "driver/passes.h"
#include "machine/gpu.h"

/// The stages between a tile program and its lowered kernels.
namespace intarsia::driver {

using Machine = std::variant<machine::Cpu, machine::Gpu>;

/// In the order in which they run. On a GPU, no pipeline gets more than `most_stages`.
std::vector<Pass> tile_passes(const Machine& machine, int64_t most_stages);

/// Gives pipelines as many of their stages as fit. Throws Unsupported if the kernel exceeds a limit of the
/// GPU.
ir::Function lower_tiles(const ir::Function& kernel, const Machine& machine,
                         const std::set<std::string>& disable);

}  // namespace intarsia::driver
