#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "intarsia/options.h"
#include "ir/function.h"
#include "machine/cpu.h"
#include "plan/plan.h"
#include "plan/slices.h"

/// The stages between a graph and its lowered kernels.
namespace intarsia::driver {

struct Pass {
  std::string_view name;
  std::function<ir::Function(const ir::Function&)> run;
  /// Whether `CompileOptions::disable` may name it.
  bool is_optional = false;
  /// The optimisation that it belongs to, if that has another name.
  std::string_view part_of = name;
};

/// Each in the order in which they run.
std::vector<Pass> graph_passes(const machine::Cpu& cpu);
std::span<const Pass> kernel_passes();

/// Runs the passes that `disable` does not name. The verifier runs after the last, and after every one if
/// INTARSIA_VERIFY is set.
ir::Function run_passes(std::span<const Pass> passes, ir::Function function, const ir::Dialect& dialect,
                        const std::set<std::string>& disable);

/// Throws InvalidInput unless each name in `disable` is `known`.
void check_disabled(const std::set<std::string>& disable, const std::vector<std::string>& known);

/// Throws if the target, or a name in `options.disable`, is unknown.
machine::Cpu resolve_target(const CompileOptions& options);

ir::Function simplify(ir::Function graph, const CompileOptions& options);
plan::SlicedGraph slice(ir::Function simplified, const CompileOptions& options);
plan::Plan make_plan(const ir::Function& simplified, const CompileOptions& options);
ir::Function lower(ir::Function kernel, const CompileOptions& options);

}  // namespace intarsia::driver
