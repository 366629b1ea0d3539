#include "runtime/validate.h"

#include <set>
#include <string_view>

#include "support/error.h"

namespace intarsia::runtime {
namespace {

void check_index(size_t index, const auto& list, std::string_view what) {
  check(index < list.size(), "the program refers to {} {}, and has {}", what, index, list.size());
}

void check_registers(const Program& program, const std::vector<Register>& registers) {
  for (const Register index : registers) check_index(index, program.registers, "register");
}

void check_argument(const Program& program, const Argument& argument) {
  switch (argument.storage) {
    case Storage::Input:
      check_index(argument.index, program.inputs, "input");
      return;
    case Storage::Output:
      check_index(argument.index, program.outputs, "output");
      return;
    case Storage::Constant:
      check_index(argument.index, program.constants, "constant");
      return;
    case Storage::Arena:
      check_registers(program, {argument.index});
      return;
  }
  fail("unknown kind of storage {}", static_cast<int>(argument.storage));
}

void check_sizes(const Program& program) {
  std::set<Register> free_sizes;
  for (const Port& port : program.inputs) {
    for (const Dimension& dimension : port.shape) {
      check_registers(program, {dimension.size});
      check(!dimension.free || free_sizes.insert(dimension.size).second, "two free sizes share register {}",
            dimension.size);
    }
  }
  for (const Port& port : program.outputs) {
    for (const Dimension& dimension : port.shape) check_registers(program, {dimension.size});
  }
  for (const SizeStep& step : program.size_steps) {
    check(step.op <= SizeOp::Select, "unknown size operation {}", static_cast<int>(step.op));
    check_registers(program, {step.result, step.a, step.b, step.op == SizeOp::Select ? step.c : step.b});
    check(!free_sizes.contains(step.result), "a step overwrites the free size in register {}", step.result);
  }
  for (const Requirement& requirement : program.requirements) {
    check_registers(program, {requirement.holds});
    check_registers(program, requirement.shown);
    for (const uint32_t input : requirement.inputs) check_index(input, program.inputs, "input");
  }
  check_registers(program, {program.arena_bytes});
}

void check_slicing(const Program& program) {
  if (program.slicing.inputs.empty()) return;
  check_registers(program, {program.slicing.rows});
  for (const uint32_t input : program.slicing.inputs) {
    check_index(input, program.inputs, "input");
    check_index(0, program.inputs[input].shape, "axis");
  }
  for (const Port& output : program.outputs) check_index(0, output.shape, "axis");
}

}  // namespace

void validate(const Program& program) {
  check_sizes(program);
  check_slicing(program);
  for (const Kernel& kernel : program.kernels) check_index(kernel.entry, kernel.code, "byte of code");
  for (const Launch& launch : program.launches) {
    check_index(launch.kernel, program.kernels, "kernel");
    for (const Argument& argument : launch.buffers) check_argument(program, argument);
    check_registers(program, launch.sizes);
    check_registers(program, {launch.blocks, launch.scratch_bytes, launch.flops, launch.bytes});
  }
}

}  // namespace intarsia::runtime
