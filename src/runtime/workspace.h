#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "intarsia/tensor.h"
#include "runtime/code.h"
#include "runtime/memory.h"
#include "runtime/program.h"
#include "runtime/team.h"

namespace intarsia::runtime {

/// What one call needs for itself: the size registers, the arena, scratch memory and the kernels' arguments.
/// The next call reuses it, and recomputes nothing if its inputs have the same shapes.
class Workspace {
 public:
  /// Refers to `program` for as long as it lives.
  Workspace(const Program& program, const Code& code, int threads);

  /// Prepares for inputs that passed `check_inputs`. If this throws, the workspace must be dropped.
  void fit(std::span<const Tensor> inputs);

  /// Points the kernels at this call's tensors.
  void bind(std::span<const Tensor> inputs, std::span<const Tensor> outputs);

  std::span<const int64_t> registers() const { return registers_; }
  std::span<const KernelCall> calls() const { return calls_; }

  /// 1 if the whole run is too short to be worth a team.
  int useful_threads() const { return useful_threads_; }

 private:
  /// A kernel's argument that is an input or an output, and so changes with every call.
  struct PortUse {
    void** pointer;
    Argument argument;
  };

  void divide_work();
  void place_buffers();

  const Program& program_;
  int threads_;
  int useful_threads_ = 1;
  std::vector<KernelCall> calls_;
  std::vector<PortUse> port_uses_;
  std::vector<int64_t> registers_;
  /// The arena, and then each thread's scratch. It only grows, and is absent until the first `fit`.
  std::optional<Block> memory_;
};

}  // namespace intarsia::runtime
