#include "kernel/simulate.h"

#include "ir/text.h"
#include "kernel/simulator/instructions.h"

namespace intarsia::kernel {

int64_t SimulationReport::bank_conflicts() const {
  int64_t total = 0;
  for (const auto& [line, traffic] : lines) total += traffic.bank_conflicts;
  return total;
}

SimulationReport& SimulationReport::operator+=(const SimulationReport& other) {
  for (const auto& [line, traffic] : other.lines) {
    Traffic& sum = lines[line];
    sum.accesses += traffic.accesses;
    sum.bank_conflicts += traffic.bank_conflicts;
    sum.sectors += traffic.sectors;
  }
  barriers += other.barriers;
  mma += other.mma;
  return *this;
}

SimulationReport simulate(const Function& kernel, std::span<const Tensor> arguments,
                          std::span<const int64_t> sizes) {
  simulator::State state(kernel, arguments, sizes);
  try {
    const simulator::Program program = prepare(state, kernel.body);
    for (int64_t block = 0; block < state.blocks; ++block) {
      state.start_block(block);
      state.run(program, state.all_threads);
    }
  } catch (InternalError& error) {
    error.add_context("'" + to_string(kernel, state.ops[state.current]) + "'");
    throw;
  }
  state.memory.write_outputs();
  std::erase_if(state.report.lines, [](const auto& line) { return line.second.accesses == 0; });
  return std::move(state.report);
}

}  // namespace intarsia::kernel
