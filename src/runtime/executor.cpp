#include "runtime/executor.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "runtime/processor.h"
#include "runtime/signature.h"
#include "runtime/slices.h"
#include "runtime/team.h"
#include "runtime/thread_count.h"
#include "runtime/validate.h"
#include "runtime/workspace.h"
#include "support/error.h"
#include "support/text.h"

namespace intarsia::runtime {
namespace {

Program runnable(Program program) {
  validate(program);
  require_features(program.features, program.target);
  return program;
}

uintptr_t address(const Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.data().get()); }

bool is_aligned(const Tensor& tensor) { return address(tensor) % byte_size(tensor.type()) == 0; }

bool overlap(const Tensor& a, const Tensor& b) {
  return std::max(address(a), address(b)) <
         std::min(address(a) + a.bytes().size(), address(b) + b.bytes().size());
}

/// Whether kernels cannot read an input where it is: it is not aligned to its element, or they write to its
/// memory.
bool needs_copy(const Program& program, std::span<const Tensor> inputs, size_t position) {
  const Port& port = program.inputs[position];
  bool is_overwritten = false;
  for (size_t i = 0; i < inputs.size() && !is_overwritten; ++i) {
    is_overwritten =
        i != position && program.inputs[i].use == Use::Updated && overlap(inputs[i], inputs[position]);
  }
  if (is_aligned(inputs[position]) && !is_overwritten) return false;
  check<InvalidInput>(port.use != Use::Updated,
                      "input {} is written, so it must be aligned and share no memory with another that is",
                      quote(port.name));
  return true;
}

/// `inputs`, with a copy in place of each that needs one. Null if none does.
std::optional<std::vector<Tensor>> safe_copies(const Program& program, std::span<const Tensor> inputs) {
  std::optional<std::vector<Tensor>> result;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!needs_copy(program, inputs, i)) continue;
    if (!result) result.emplace(inputs.begin(), inputs.end());
    (*result)[i] = Tensor(inputs[i].type(), inputs[i].shape());
    std::ranges::copy(inputs[i].bytes(), (*result)[i].bytes().begin());
  }
  return result;
}

/// Kernels assume that outputs are aligned, and that writing one leaves the inputs as they were.
bool can_write_directly(const Tensor& out, std::span<const Tensor> inputs) {
  return is_aligned(out) && std::ranges::none_of(inputs, [&](const Tensor& in) { return overlap(out, in); });
}

void check_out(const Program& program, std::span<const int64_t> registers, std::span<const Tensor> out) {
  check_outputs(program, registers, out);
  for (size_t i = 0; i < out.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (!overlap(out[i], out[j])) continue;
      fail<InvalidInput>("outputs {} and {} were given the same memory", quote(program.outputs[j].name),
                         quote(program.outputs[i].name));
    }
  }
}

void run_launches(const Program& program, const Workspace& workspace, std::span<const Tensor> inputs,
                  const Observer& observer) {
  Team team(workspace.useful_threads());
  for (size_t i = 0; i < program.launches.size(); ++i) {
    const KernelCall& call = workspace.calls()[i];
    const auto start = observer ? Clock::now() : Clock::time_point();
    check_fault(program, i, team.run(call));
    if (observer) observer({i, call.buffers, workspace.registers(), Clock::now() - start, 0, inputs});
  }
}

}  // namespace

Executor::Executor(Program program, std::optional<int> threads)
    : program_(runnable(std::move(program))),
      threads_(thread_count(threads)),
      code_(program_.kernels),
      // More callers than processors gain nothing, so their workspaces are not worth keeping.
      workspaces_(available_processors()),
      slice_runners_(available_processors()),
      output_memory_(program_.outputs.size()) {}

Executor::Executor(Program program, const std::function<std::unique_ptr<Device>(const Program&)>& open)
    : program_(runnable(std::move(program))),
      threads_(1),
      device_(open(program_)),
      code_({}),
      workspaces_(0),
      slice_runners_(0),
      output_memory_(program_.outputs.size()) {}

Executor::~Executor() = default;

std::vector<Tensor> Executor::run(std::span<const Tensor> inputs, const Observer& observer) const {
  return execute(inputs, std::nullopt, observer);
}

void Executor::run_into(std::span<const Tensor> inputs, std::span<const Tensor> out) const {
  const std::vector<Tensor> results = execute(inputs, out, {});
  for (size_t i = 0; i < out.size(); ++i) {
    if (results[i].data() != out[i].data()) std::ranges::copy(results[i].bytes(), out[i].bytes().begin());
  }
}

std::vector<Tensor> Executor::execute(std::span<const Tensor> inputs,
                                      std::optional<std::span<const Tensor>> out,
                                      const Observer& observer) const {
  check_inputs(program_, inputs);
  if (const auto safe = safe_copies(program_, inputs)) return execute(*safe, out, observer);

  if (device_) {
    const std::vector<int64_t> registers = compute_registers(program_, inputs);
    std::vector<Tensor> outputs = make_outputs(registers, inputs, out);
    device_->run({registers, inputs, outputs, std::nullopt});
    return outputs;
  }

  if (batch_size(program_, inputs) > 1) {
    if (auto outputs = execute_in_slices(inputs, out, observer)) return std::move(*outputs);
  }

  // A call that throws drops its workspace, so the shelf never holds a half-prepared one.
  std::unique_ptr<Workspace> workspace = workspaces_.take();
  if (!workspace) workspace = std::make_unique<Workspace>(program_, code_, threads_);
  workspace->fit(inputs);
  std::vector<Tensor> outputs = make_outputs(workspace->registers(), inputs, out);
  workspace->bind(inputs, outputs);
  run_launches(program_, *workspace, inputs, observer);
  workspaces_.put(std::move(workspace));
  return outputs;
}

std::optional<std::vector<Tensor>> Executor::execute_in_slices(std::span<const Tensor> inputs,
                                                               std::optional<std::span<const Tensor>> out,
                                                               const Observer& observer) const {
  std::unique_ptr<SliceRunner> runner = slice_runners_.take();
  if (!runner) runner = std::make_unique<SliceRunner>(program_, code_, threads_);
  std::optional<std::vector<Tensor>> outputs;
  if (runner->fit(inputs)) {
    outputs = make_outputs(runner->registers(), inputs, out);
    runner->run(inputs, *outputs, observer);
  }
  slice_runners_.put(std::move(runner));
  return outputs;
}

std::vector<Tensor> Executor::make_outputs(std::span<const int64_t> registers, std::span<const Tensor> inputs,
                                           std::optional<std::span<const Tensor>> out) const {
  if (out) check_out(program_, registers, *out);
  std::vector<Tensor> outputs;
  outputs.reserve(program_.outputs.size());
  for (size_t i = 0; i < program_.outputs.size(); ++i) {
    const Port& port = program_.outputs[i];
    outputs.push_back(out && can_write_directly((*out)[i], inputs)
                          ? (*out)[i]
                          : output_memory_[i].allocate(port.type, shape_of(port, registers)));
    if (port.use == Use::Zeroed) std::ranges::fill(outputs.back().bytes(), std::byte{0});
  }
  return outputs;
}

std::vector<std::vector<int64_t>> Executor::output_shapes(std::span<const Tensor> inputs) const {
  check_inputs(program_, inputs);
  const std::vector<int64_t> registers = compute_registers(program_, inputs);
  std::vector<std::vector<int64_t>> shapes;
  for (const Port& port : program_.outputs) shapes.push_back(shape_of(port, registers));
  return shapes;
}

void Executor::enqueue(std::span<const Tensor> inputs, std::span<const Tensor> out, Stream stream) const {
  check<InvalidInput>(device_ != nullptr, "the tensors are on a GPU, but the target is {}", program_.target);
  check_inputs(program_, inputs);
  const std::vector<int64_t> registers = compute_registers(program_, inputs);
  check_out(program_, registers, out);
  device_->run({registers, inputs, out, stream});
}

}  // namespace intarsia::runtime
