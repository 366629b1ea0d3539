#pragma once

#include <functional>

#include "intarsia/options.h"
#include "plan/plan.h"
#include "plan/slices.h"
#include "schedule/schedule.h"

namespace intarsia::driver {

/// A graph that has been planned, scheduled and lowered: all but the machine code.
struct Compilation {
  /// The launch of one chain.
  struct Step {
    std::vector<plan::Buffer> arguments;
    size_t kernel;
    ir::Expr blocks;
  };

  Compilation(const ir::Function& graph, const CompileOptions& options);

  machine::Cpu cpu;
  std::optional<plan::Slicing> slicing;
  plan::Plan plan;
  /// Chains with the same code share a kernel.
  std::vector<ir::Function> kernels;
  std::vector<Step> steps;  ///< One for each of the plan's chains.

 private:
  Compilation(const plan::SlicedGraph& sliced, const CompileOptions& options);
};

}  // namespace intarsia::driver
