#include "driver/assemble.h"

#include <algorithm>
#include <ranges>

#include "driver/parallel.h"
#include "driver/report.h"

#include "kernel/passes/distribute.h"
#include "plan/arena.h"
#include "plan/pack.h"
#include "support/error.h"
#include "target/llvm/compile.h"

namespace intarsia::driver {
namespace {

using ir::Expr;
using ir::Value;
using ir::Values;
using runtime::Storage;

runtime::SizeOp size_op(index::Tape::Opcode opcode) {
  // The runtime's operations are the tape's first, in the same order. The others only occur in subscripts.
  static_assert(static_cast<int>(index::Tape::Opcode::Select) == static_cast<int>(runtime::SizeOp::Select));
  check(opcode <= index::Tape::Opcode::Select, "a size uses xor or a table");
  return static_cast<runtime::SizeOp>(opcode);
}

class Assembler {
 public:
  explicit Assembler(const Compilation& compilation)
      : compilation_(compilation),
        graph_(compilation.plan.graph),
        inputs_(graph_.find(graph::kInput)),
        arena_(plan::allocate(compilation.plan)) {}

  runtime::Program run() && {
    program_.target = compilation_.cpu.name;
    program_.features = compilation_.cpu.features;
    add_sizes();
    add_ports();
    if (compilation_.slicing) add_slicing(*compilation_.slicing);
    for (const ir::Requirement& requirement : graph_.requirements) add_requirement(requirement);
    for (size_t i = 0; i < compilation_.steps.size(); ++i)
      add_launch(compilation_.steps[i], compilation_.plan.chains[i]);
    program_.arena_bytes = tape_.add(arena_.size);

    set_size_steps(program_, tape_);
    add_code_and_constants();
    program_.plan = describe_plan(compilation_);
    return std::move(program_);
  }

 private:
  void add_sizes() {
    for (const ir::Size& size : graph_.sizes) {
      if (size.value) {
        tape_.define(size.symbol, *size.value);
      } else {
        tape_.add_input(size.symbol);
      }
    }
  }

  runtime::Port port(const std::string& name, const ir::Type& type) {
    runtime::Port port{name, type.element, {}};
    for (const Expr& extent : type.shape) {
      const auto named =
          std::ranges::find(graph_.sizes, extent, [](const ir::Size& size) { return Expr(size.symbol); });
      port.shape.push_back(
          {tape_.add(extent), !extent.is_constant(), named == graph_.sizes.end() ? "" : named->label});
    }
    return port;
  }

  void add_ports() {
    for (const Value& input : inputs_) {
      ports_[plan::port_buffer(input)] = {Storage::Input, static_cast<uint32_t>(program_.inputs.size())};
      program_.inputs.push_back(port(input->get<std::string>(), input->type));
    }
    for (const Value& output : graph_.find(graph::kOutput)) {
      ports_[plan::port_buffer(output->operand(0))] = {Storage::Output,
                                                       static_cast<uint32_t>(program_.outputs.size())};
      program_.outputs.push_back(port(output->get<std::string>(), output->operand(0)->type));
      if (compilation_.plan.zeroed.contains(plan::port_buffer(output->operand(0))))
        program_.outputs.back().use = runtime::Use::Zeroed;
    }
  }

  void add_slicing(const plan::Slicing& slicing) {
    program_.slicing = {slicing.inputs, tape_.add(slicing.rows)};
    if (!slicing.fixed_batch) return;
    // The graph is that of a slice, and the caller passes the whole batch.
    const runtime::Register batch = tape_.add(*slicing.fixed_batch);
    for (const uint32_t input : slicing.inputs) program_.inputs[input].shape[0].size = batch;
    for (runtime::Port& output : program_.outputs) output.shape[0].size = batch;
  }

  void add_requirement(const ir::Requirement& requirement) {
    runtime::Requirement result{tape_.add(requirement.holds), requirement.message, {}, {}};
    for (const Expr& size : requirement.shown) result.shown.push_back(tape_.add(size));
    ir::Variables used;
    collect_variables(requirement.holds, used);
    for (const ir::Size& size : std::views::reverse(graph_.sizes)) {
      if (size.value && std::ranges::contains(used, size.symbol)) collect_variables(*size.value, used);
    }
    for (uint32_t i = 0; i < inputs_.size(); ++i) {
      if (std::ranges::any_of(
              used, [&](const ir::Variable& size) { return depends_on(inputs_[i]->shape(), size); })) {
        result.inputs.push_back(i);
      }
    }
    program_.requirements.push_back(std::move(result));
  }

  runtime::Argument place(const plan::Buffer& argument) {
    const plan::Buffer buffer = compilation_.plan.owner(argument);
    if (ports_.contains(buffer)) return ports_.at(buffer);
    if (!buffer.tensor->is(ir::kConstant)) return {Storage::Arena, tape_.add(arena_.offsets.at(buffer))};
    const auto [entry, is_new] = constant_numbers_.emplace(buffer, constants_.size());
    if (is_new) constants_.push_back(buffer);
    return {Storage::Constant, entry->second};
  }

  void add_launch(const Compilation::Step& step, const plan::Chain& chain) {
    const ir::Function& kernel = compilation_.kernels[step.kernel];
    runtime::Launch launch{.kernel = static_cast<uint32_t>(step.kernel),
                           .blocks = tape_.add(step.blocks),
                           .scratch_bytes = tape_.add(kernel::scratch_offsets(kernel).back()),
                           .flops = tape_.add(count_flops(chain)),
                           .bytes = tape_.add(count_bytes(chain)),
                           .faults = target::faults_of(kernel)};
    for (const plan::Buffer& argument : step.arguments) launch.buffers.push_back(place(argument));
    for (size_t i = 0; i + kernel::kRangeSizes < kernel.sizes.size(); ++i)
      launch.sizes.push_back(tape_.add(kernel.sizes[i].symbol));
    program_.launches.push_back(std::move(launch));
  }

  void add_code_and_constants() {
    program_.kernels.resize(compilation_.kernels.size());
    parallel_for(program_.kernels.size(), [&](size_t i) {
      auto [bytes, entry] = target::compile(compilation_.kernels[i], compilation_.cpu);
      program_.kernels[i] = {std::move(bytes), entry};
    });
    program_.constants.resize(constants_.size());
    parallel_for(constants_.size(), [&](size_t i) {
      program_.constants[i] = plan::pack(constants_[i].tensor->get<Tensor>(), constants_[i].layout);
    });
  }

  const Compilation& compilation_;
  const ir::Function& graph_;
  Values inputs_;
  plan::Arena arena_;
  index::Tape tape_;
  std::map<plan::Buffer, runtime::Argument> ports_;
  std::vector<plan::Buffer> constants_;
  std::map<plan::Buffer, uint32_t> constant_numbers_;
  runtime::Program program_;
};

}  // namespace

void set_size_steps(runtime::Program& program, const index::Tape& tape) {
  program.registers = tape.slots();
  for (const auto& [opcode, result, a, b, c] : tape.steps())
    program.size_steps.push_back({size_op(opcode), result, a, b, c});
}

runtime::Program assemble(const Compilation& compilation) { return Assembler(compilation).run(); }

}  // namespace intarsia::driver
