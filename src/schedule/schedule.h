#pragma once

#include "machine/cpu.h"
#include "schedule/emitter.h"

namespace intarsia::schedule {

struct Scheduled {
  ir::Function kernel;
  /// What to pass for each of the kernel's argument buffers.
  std::vector<Argument> arguments;
};

/// Writes a group as a kernel, whose sizes are those of the graph that it uses. The schedule is chosen from
/// the group's access patterns, and the order of each sum depends on nothing but the group and the processor.
Scheduled schedule_for_cpu(const plan::Group& group, const plan::Plan& plan, const machine::Cpu& cpu);

}  // namespace intarsia::schedule
