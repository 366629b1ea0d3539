#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "intarsia/tensor.h"
#include "runtime/code.h"
#include "runtime/device.h"
#include "runtime/memory.h"
#include "runtime/observer.h"
#include "runtime/program.h"
#include "runtime/shelf.h"

namespace intarsia::runtime {

class SliceRunner;
class Workspace;

/// A program that is ready to run. Any number of threads may call `run` at once, before and after `fork`.
class Executor {
 public:
  /// Throws Unsupported if this processor lacks one of the program's features.
  explicit Executor(Program program, std::optional<int> threads = std::nullopt);
  /// Leaves the launches to the device that `open` returns for the program, which outlives it.
  Executor(Program program, const std::function<std::unique_ptr<Device>(const Program&)>& open);
  ~Executor();

  const Program& program() const { return program_; }
  int threads() const { return threads_; }

  /// Runs the program on `inputs`, which are in the program's order, and returns fresh outputs.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const Observer& observer = {}) const;

  /// As `run`, but writes to `out`, whose tensors may share memory with the inputs.
  void run_into(std::span<const Tensor> inputs, std::span<const Tensor> out) const;

  /// The shapes that the outputs have for these inputs, which it checks.
  std::vector<std::vector<int64_t>> output_shapes(std::span<const Tensor> inputs) const;
  /// As `run_into`, for tensors in a GPU's memory. It returns once the work is queued.
  void enqueue(std::span<const Tensor> inputs, std::span<const Tensor> out, Stream stream) const;

 private:
  std::vector<Tensor> make_outputs(std::span<const int64_t> registers, std::span<const Tensor> inputs,
                                   std::optional<std::span<const Tensor>> out) const;
  /// Allocates the outputs unless `out` is given.
  std::vector<Tensor> execute(std::span<const Tensor> inputs, std::optional<std::span<const Tensor>> out,
                              const Observer& observer) const;
  /// Null if these inputs must run whole.
  std::optional<std::vector<Tensor>> execute_in_slices(std::span<const Tensor> inputs,
                                                       std::optional<std::span<const Tensor>> out,
                                                       const Observer& observer) const;

  Program program_;
  int threads_;
  std::unique_ptr<Device> device_;
  Code code_;
  mutable Shelf<Workspace> workspaces_;
  mutable Shelf<SliceRunner> slice_runners_;
  std::vector<Recycler> output_memory_;  ///< One for each output.
};

}  // namespace intarsia::runtime
