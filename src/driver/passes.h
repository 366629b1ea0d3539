#pragma once

#include <span>
#include <string_view>

#include "intarsia/options.h"
#include "ir/function.h"
#include "machine/cpu.h"
#include "plan/plan.h"

/// The stages between a graph and its lowered kernels.
namespace intarsia::driver {

struct Pass {
  std::string_view name;
  ir::Function (*run)(const ir::Function&);
  /// Whether `CompileOptions::disable` may name it.
  bool is_optional = false;
};

/// Each in the order in which they run.
std::span<const Pass> graph_passes();
std::span<const Pass> kernel_passes();

/// Throws if the target, or a name in `options.disable`, is unknown.
machine::Cpu resolve_target(const CompileOptions& options);

ir::Function simplify(ir::Function graph, const CompileOptions& options);
plan::Plan make_plan(const ir::Function& simplified, const CompileOptions& options);
ir::Function lower(ir::Function kernel, const CompileOptions& options);

}  // namespace intarsia::driver
