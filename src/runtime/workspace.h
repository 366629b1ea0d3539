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

/// Where a row of a tensor's first axis starts.
std::byte* row_address(const Tensor& tensor, int64_t row);

/// Throws the InvalidInput that a kernel's result stands for, unless it is 0.
void check_fault(const Program& program, size_t launch, int32_t fault);

/// What one call needs for itself: the size registers, the arena, scratch memory and the kernels' arguments.
/// The next call reuses it, and recomputes nothing if its inputs have the same shapes.
class Workspace {
 public:
  /// Refers to `program` for as long as it lives.
  Workspace(const Program& program, const Code& code, int threads);

  /// Prepares for inputs that passed `check_inputs`. If this throws, the workspace must be dropped.
  void fit(std::span<const Tensor> inputs);

  /// Points the kernels at this call's tensors. Those that `Program::slicing` cuts start at `first_row`.
  void bind(std::span<const Tensor> inputs, std::span<const Tensor> outputs, int64_t first_row = 0);

  std::span<const int64_t> registers() const { return registers_; }
  std::span<const KernelCall> calls() const { return calls_; }
  /// The scratch memory that a thread needs, in whole cache lines.
  int64_t scratch_stride() const { return scratch_stride_; }

  /// 1 if the whole run is too short to be worth a team.
  int useful_threads() const { return useful_threads_; }

 private:
  /// A kernel's argument that is an input or an output, and so changes with every call.
  struct PortUse {
    void** pointer;
    Argument argument;
    bool is_cut;
  };

  void divide_work();
  void place_buffers();

  const Program& program_;
  int threads_;
  int useful_threads_ = 1;
  int64_t scratch_stride_ = 0;
  std::vector<KernelCall> calls_;
  std::vector<PortUse> port_uses_;
  std::vector<int64_t> registers_;
  /// The arena, and then each thread's scratch. It only grows, and is absent until the first `fit`.
  std::optional<Block> memory_;
};

}  // namespace intarsia::runtime
