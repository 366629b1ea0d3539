#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "intarsia/tensor.h"
#include "runtime/program.h"

/// Checks a call's tensors against a program's ports, and works out the sizes that follow from them.
/// Every refusal is an InvalidInput that names the port, what was expected and what came.
namespace intarsia::runtime {

/// Puts named inputs in the program's order. Each must be there, and no other.
std::vector<Tensor> order_inputs(const Program& program, const std::map<std::string, Tensor>& feeds);

/// Checks the number of inputs, and their types, ranks and fixed sizes.
void check_inputs(const Program& program, std::span<const Tensor> inputs);

/// The value of every register, for inputs that passed `check_inputs`. Checks the program's requirements.
std::vector<int64_t> compute_registers(const Program& program, std::span<const Tensor> inputs);

/// Whether `compute_registers` would accept inputs of these sizes.
bool meets_requirements(const Program& program, std::span<const Tensor> inputs);

/// Whether `compute_registers` would return `registers` again for these inputs.
bool registers_match(const Program& program, std::span<const int64_t> registers,
                     std::span<const Tensor> inputs);

std::vector<int64_t> shape_of(const Port& port, std::span<const int64_t> registers);

/// Checks the number of a caller's output tensors, and their types and shapes.
void check_outputs(const Program& program, std::span<const int64_t> registers,
                   std::span<const Tensor> outputs);

}  // namespace intarsia::runtime
