#include "runtime/executor.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "runtime/processor.h"
#include "runtime/signature.h"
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

/// `tensors`, with a copy in place of each one that is not aligned to its element.
std::vector<Tensor> aligned_copies(std::span<const Tensor> tensors) {
  std::vector<Tensor> result;
  for (const Tensor& tensor : tensors) {
    result.push_back(is_aligned(tensor) ? tensor : Tensor(tensor.type(), tensor.shape()));
    if (!is_aligned(tensor)) std::ranges::copy(tensor.bytes(), result.back().bytes().begin());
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

void run_launches(const Program& program, const Workspace& workspace, const Observer& observer) {
  using Clock = std::chrono::steady_clock;
  Team team(workspace.useful_threads());
  for (size_t i = 0; i < program.launches.size(); ++i) {
    const KernelCall& call = workspace.calls()[i];
    const auto start = observer ? Clock::now() : Clock::time_point();
    if (const int32_t fault = team.run(call); fault != 0) {
      const auto& faults = program.launches[i].faults;
      check(fault > 0 && fault <= faults.size(), "launch {} raised the unknown fault {}", i, fault);
      throw InvalidInput(faults[fault - 1]);
    }
    if (observer) observer({i, call.buffers, workspace.registers(), Clock::now() - start});
  }
}

}  // namespace

Executor::Executor(Program program, std::optional<int> threads)
    : program_(runnable(std::move(program))),
      threads_(thread_count(threads)),
      code_(program_.kernels),
      // More callers than processors gain nothing, so their workspaces are not worth keeping.
      workspaces_(available_processors()),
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
  if (!std::ranges::all_of(inputs, is_aligned)) return execute(aligned_copies(inputs), out, observer);

  // A call that throws drops its workspace, so the shelf never holds a half-prepared one.
  std::unique_ptr<Workspace> workspace = workspaces_.take();
  if (!workspace) workspace = std::make_unique<Workspace>(program_, code_, threads_);
  workspace->fit(inputs);
  if (out) check_out(program_, workspace->registers(), *out);

  std::vector<Tensor> outputs;
  outputs.reserve(program_.outputs.size());
  for (size_t i = 0; i < program_.outputs.size(); ++i) {
    const Port& port = program_.outputs[i];
    outputs.push_back(out && can_write_directly((*out)[i], inputs)
                          ? (*out)[i]
                          : output_memory_[i].allocate(port.type, shape_of(port, workspace->registers())));
    if (port.use == Use::Zeroed) std::ranges::fill(outputs.back().bytes(), std::byte{0});
  }

  workspace->bind(inputs, outputs);
  run_launches(program_, *workspace, observer);
  workspaces_.put(std::move(workspace));
  return outputs;
}

}  // namespace intarsia::runtime
