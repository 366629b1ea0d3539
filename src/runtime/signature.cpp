#include "runtime/signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "support/arithmetic.h"
#include "support/error.h"
#include "support/text.h"

namespace intarsia::runtime {
namespace {

std::string quoted(const std::vector<std::string_view>& names) {
  return names.empty() ? "none" : join(names, ", ", quote);
}

[[noreturn]] void refuse_names(const Program& program, const std::map<std::string, Tensor>& feeds) {
  std::vector<std::string_view> expected;
  std::vector<std::string_view> missing;
  for (const Port& port : program.inputs) {
    expected.emplace_back(port.name);
    if (!feeds.contains(port.name)) missing.emplace_back(port.name);
  }
  std::vector<std::string_view> unknown;
  for (const auto& [name, tensor] : feeds) {
    if (!std::ranges::contains(expected, name)) unknown.emplace_back(name);
  }
  const auto& wrong = unknown.empty() ? missing : unknown;
  fail<InvalidInput>("{} input{} {}; the model's inputs are {}", unknown.empty() ? "missing" : "unknown",
                     wrong.size() == 1 ? "" : "s", quoted(wrong), quoted(expected));
}

enum class FreeSizes { Any, AsInRegisters };

bool has_shape(const Tensor& tensor, const Port& port, std::span<const int64_t> registers, FreeSizes free) {
  return std::ranges::equal(port.shape, tensor.shape(), [&](const Dimension& dimension, int64_t size) {
    return (dimension.free && free == FreeSizes::Any) || registers[dimension.size] == size;
  });
}

void check_tensor(std::string_view role, const Tensor& tensor, const Port& port,
                  std::span<const int64_t> registers, FreeSizes free) {
  if (tensor.type() != port.type) {
    fail<InvalidInput>("{} {}: expected type {}, got {}", role, quote(port.name), info(port.type).name,
                       info(tensor.type()).name);
  }
  if (!tensor.data() && tensor.size() > 0) fail<InvalidInput>("{} {} has no data", role, quote(port.name));
  // A default Tensor has the shape of a scalar, but no element.
  if (has_shape(tensor, port, registers, free) && (tensor.size() > 0 || !port.shape.empty())) return;

  std::vector<std::string> expected;
  for (const auto& [size, is_free, name] : port.shape) {
    const bool any = is_free && free == FreeSizes::Any;
    expected.push_back(!any ? std::to_string(registers[size]) : name.empty() ? "?" : name);
  }
  const size_t rank = tensor.shape().size();
  fail<InvalidInput>("{} {}: expected shape [{}], got [{}]{}", role, quote(port.name),
                     fmt::join(expected, ", "), fmt::join(tensor.shape(), ", "),
                     rank == expected.size() ? "" : fmt::format(" (rank {}, not {})", rank, expected.size()));
}

void check_tensors(std::string_view role, std::span<const Tensor> tensors, std::span<const Port> ports,
                   std::span<const int64_t> registers, FreeSizes free) {
  check<InvalidInput>(tensors.size() == ports.size(), "expected {} {}{}, got {}", ports.size(), role,
                      ports.size() == 1 ? "" : "s", tensors.size());
  for (size_t i = 0; i < ports.size(); ++i) check_tensor(role, tensors[i], ports[i], registers, free);
}

int64_t evaluate(const SizeStep& step, std::span<const int64_t> registers) {
  const int64_t a = registers[step.a];
  const int64_t b = registers[step.b];
  switch (step.op) {
    case SizeOp::Add:
      return checked_add(a, b);
    case SizeOp::Multiply:
      return checked_mul(a, b);
    case SizeOp::FloorDiv:
      return floor_div(a, b);
    case SizeOp::Mod:
      return floor_mod(a, b);
    case SizeOp::Min:
      return std::min(a, b);
    case SizeOp::Max:
      return std::max(a, b);
    case SizeOp::Select:
      return a >= 0 ? b : registers[step.c];
  }
  fail("unknown size operation {}", static_cast<int>(step.op));
}

std::vector<int64_t> run_size_steps(const Program& program, std::span<const Tensor> inputs) {
  std::vector<int64_t> registers = program.registers;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::vector<Dimension>& shape = program.inputs[i].shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].free) registers[shape[axis].size] = inputs[i].shape()[axis];
    }
  }
  for (const SizeStep& step : program.size_steps) registers[step.result] = evaluate(step, registers);
  return registers;
}

[[noreturn]] void refuse_sizes(const Program& program, const Requirement& requirement,
                               std::span<const int64_t> registers, std::span<const Tensor> inputs) {
  std::string message = requirement.message;
  std::vector<int64_t> shown;
  for (const Register value : requirement.shown) shown.push_back(registers[value]);
  if (!shown.empty()) message += fmt::format(" (got {})", fmt::join(shown, " and "));
  for (const uint32_t input : requirement.inputs) {
    message += fmt::format("; input {} has shape [{}]", quote(program.inputs[input].name),
                           fmt::join(inputs[input].shape(), ", "));
  }
  throw InvalidInput(message);
}

}  // namespace

std::vector<Tensor> order_inputs(const Program& program, const std::map<std::string, Tensor>& feeds) {
  if (feeds.size() != program.inputs.size()) refuse_names(program, feeds);
  std::vector<Tensor> inputs;
  inputs.reserve(feeds.size());
  for (const Port& port : program.inputs) {
    const auto feed = feeds.find(port.name);
    if (feed == feeds.end()) refuse_names(program, feeds);
    inputs.push_back(feed->second);
  }
  return inputs;
}

void check_inputs(const Program& program, std::span<const Tensor> inputs) {
  check_tensors("input", inputs, program.inputs, program.registers, FreeSizes::Any);
}

void check_outputs(const Program& program, std::span<const int64_t> registers,
                   std::span<const Tensor> outputs) {
  check_tensors("output", outputs, program.outputs, registers, FreeSizes::AsInRegisters);
}

std::vector<int64_t> compute_registers(const Program& program, std::span<const Tensor> inputs) {
  std::vector<int64_t> registers = run_size_steps(program, inputs);
  for (const Requirement& requirement : program.requirements) {
    if (registers[requirement.holds] < 0) refuse_sizes(program, requirement, registers, inputs);
  }
  return registers;
}

bool meets_requirements(const Program& program, std::span<const Tensor> inputs) {
  const std::vector<int64_t> registers = run_size_steps(program, inputs);
  return std::ranges::all_of(program.requirements,
                             [&](const Requirement& each) { return registers[each.holds] >= 0; });
}

bool registers_match(const Program& program, std::span<const int64_t> registers,
                     std::span<const Tensor> inputs) {
  return std::ranges::equal(inputs, program.inputs, [&](const Tensor& tensor, const Port& port) {
    return has_shape(tensor, port, registers, FreeSizes::AsInRegisters);
  });
}

std::vector<int64_t> shape_of(const Port& port, std::span<const int64_t> registers) {
  std::vector<int64_t> shape(port.shape.size());
  std::ranges::transform(port.shape, shape.begin(),
                         [&](const Dimension& axis) { return registers[axis.size]; });
  return shape;
}

}  // namespace intarsia::runtime
