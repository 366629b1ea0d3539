#pragma once

#include "machine/cpu.h"
#include "plan/costs.h"

namespace intarsia::schedule {

struct Scheduled {
  ir::Function kernel;
  /// What to pass for each of the kernel's argument buffers. It writes the last.
  std::vector<plan::Buffer> arguments;
};

/// Writes kernels for the chains of one graph, and foretells their costs.
class CpuScheduler {
 public:
  CpuScheduler(const ir::Function& graph, machine::Cpu cpu)
      : sizes_(graph.sizes), cpu_(std::move(cpu)), nominal_(graph) {}

  /// A kernel, whose sizes are those of the graph that it uses. The schedule is chosen from the access
  /// patterns, and the order of each sum depends on nothing but the chain and the processor.
  Scheduled schedule(const plan::Chain& chain) const;

  /// A way for each loop along which vectors could run.
  plan::GroupCosts costs(const plan::Group& group) const;

 private:
  std::vector<ir::Size> sizes_;
  machine::Cpu cpu_;
  plan::NominalSizes nominal_;
};

}  // namespace intarsia::schedule
