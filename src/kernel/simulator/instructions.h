#pragma once

#include "kernel/simulator/state.h"

namespace intarsia::kernel::simulator {

/// Makes an instruction of each op that needs one.
Program prepare(State& state, const Block& block);

/// How to prepare the ops of one kind. The axis of an op that has lanes already stands for them.
struct Rule {
  const ir::OpDef* kind;
  Instruction (*prepare)(State&, const Value&);
};

/// The rules of each family of ops, which has a file of its own.
std::span<const Rule> control_rules();
std::span<const Rule> value_rules();
std::span<const Rule> access_rules();
std::span<const Rule> gemm_rules();
std::span<const Rule> matrix_rules();

}  // namespace intarsia::kernel::simulator
