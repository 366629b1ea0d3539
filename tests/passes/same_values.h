#pragma once

#include "plan/plan.h"

/// Each of these runs two forms of a function on seeded inputs, at several values of its free sizes, and
/// fails the current test if they disagree. Inputs of int64 lie in [0, 4), so that a case may use them as
/// indices.
namespace intarsia::test {

/// Two graphs, in the evaluator.
void expect_same_outputs(const ir::Function& before, const ir::Function& after);

/// Two kernels, in the simulator. Outputs start with random elements, so a stray store shows.
void expect_same_stores(const ir::Function& before, const ir::Function& after);

/// A graph, against both the planned graph in the evaluator and its kernels in the simulator.
void expect_same_values(const ir::Function& graph, const plan::Plan& plan);

}  // namespace intarsia::test
