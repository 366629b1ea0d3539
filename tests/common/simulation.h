#pragma once

#include <functional>

#include "common/tensors.h"
#include "graph/evaluate.h"
#include "kernel/passes/distribute.h"
#include "kernel/simulate.h"
#include "plan/pack.h"
#include "schedule/schedule.h"

namespace intarsia::test {

/// The arguments of a kernel that is yet to be distributed, and the values of its sizes.
class Launch {
 public:
  Launch(const ir::Function& kernel, Tensors arguments, const index::Substitution& sizes)
      : arguments_(std::move(arguments)), blocks_(constant_value(sizes(kernel::block_count(kernel)))) {
    for (const ir::Size& size : kernel.sizes) sizes_.push_back(constant_value(sizes(size.symbol)));
  }

  /// The blocks [first, last).
  using Range = std::pair<int64_t, int64_t>;

  int64_t blocks() const { return blocks_; }

  /// What the kernel, at any stage of lowering, leaves in copies of the arguments. Once distributed it runs
  /// in two uneven parts, the later one first.
  Tensors simulate(const ir::Function& stage) const {
    return simulate(stage, {{blocks_ * 2 / 5, blocks_}, {0, blocks_ * 2 / 5}});
  }

  /// The same, in the given parts. Each starts with fresh scratch memory.
  Tensors simulate(const ir::Function& stage, const std::vector<Range>& ranges) const {
    Tensors copies;
    for (const Tensor& argument : arguments_) copies.push_back(clone(argument));
    if (stage.sizes.size() == sizes_.size()) {
      kernel::simulate(stage, copies, sizes_);
      return copies;
    }
    for (const auto& [first, last] : ranges) {
      std::vector<int64_t> sizes = sizes_;
      sizes.insert(sizes.end(), {first, first, last});
      if (first < last) kernel::simulate(stage, copies, sizes);
    }
    return copies;
  }

 private:
  Tensors arguments_;
  std::vector<int64_t> sizes_;
  int64_t blocks_;
};

/// Sees a kernel as its schedule wrote it, and what its arguments held after it ran.
using KernelObserver = std::function<void(const ir::Function& kernel, const Launch&, const Tensors& results)>;

/// The outputs of a plan, from the simulator's runs of its scheduled kernels.
inline Tensors simulate_plan(const plan::Plan& plan, const machine::Cpu& cpu, const Tensors& inputs,
                             const KernelObserver& observe = {}) {
  const index::Substitution sizes = graph::bind_sizes(plan.graph, inputs);
  std::map<plan::Buffer, Tensor> memory;
  for (size_t i = 0; const ir::Value& input : plan.graph.find(graph::kInput))
    memory[plan::port_buffer(input)] = inputs[i++];
  const auto stored = [&](const plan::Buffer& buffer) {
    const auto& [tensor, layout] = buffer;
    if (tensor->is(ir::kConstant)) return plan::pack(tensor->get<Tensor>(), layout);
    const std::vector<int64_t> shape = constant_values(sizes(layout.stored_shape(tensor->shape())));
    const auto found = memory.find(plan.owner(buffer));
    return found == memory.end() ? poisoned(tensor->element(), shape)
                                 : Tensor(tensor->element(), shape, found->second.data());
  };

  const schedule::CpuScheduler scheduler(plan.graph, cpu);
  for (const plan::Chain& chain : plan.chains) {
    const schedule::Scheduled scheduled = scheduler.schedule(chain);
    Tensors arguments;
    for (const plan::Buffer& buffer : scheduled.arguments) arguments.push_back(stored(buffer));
    const Launch launch(scheduled.kernel, std::move(arguments), sizes);
    const Tensors results = launch.simulate(scheduled.kernel);
    memory[plan.owner(chain.destination().buffer)] = results.back();
    if (observe) observe(scheduled.kernel, launch, results);
  }
  Tensors outputs;
  for (const ir::Value& output : plan.graph.find(graph::kOutput))
    outputs.push_back(stored(plan::port_buffer(output->operand(0))));
  return outputs;
}

}  // namespace intarsia::test
