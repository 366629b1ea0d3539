#include "kernel/simulator/instructions.h"

#include <algorithm>

namespace intarsia::kernel::simulator {
namespace {

const Rule& rule_of(const Op& op) {
  for (const auto rules : {value_rules(), access_rules(), control_rules(), gemm_rules(), matrix_rules()}) {
    const auto found = std::ranges::find(rules, op.def, &Rule::kind);
    if (found != rules.end()) return *found;
  }
  fail("the simulator does not know this op");
}

bool has_lanes(const Op& op) { return op.axes.size() == 1 && op.regions.empty() && !op.def->declares_axes; }

}  // namespace

Program prepare(State& state, const Block& block) {
  Program program;
  for (const Value& op : block) {
    const OpId id = state.current = state.ops.size();
    state.ops.push_back(op);
    if (has_lanes(*op)) {
      state.indices.define(op->axes[0], state.indices.lane_numbers(constant_value(op->axes[0].extent())));
    }
    if (Instruction instruction = rule_of(*op).prepare(state, op))
      program.emplace_back(id, std::move(instruction));
  }
  return program;
}

}  // namespace intarsia::kernel::simulator
