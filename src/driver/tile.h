#pragma once

#include <memory>
#include <optional>
#include <set>

#include "driver/pipeline.h"
#include "kernel/tile/builder.h"
#include "runtime/executor.h"

namespace intarsia::driver {

/// A function of the tile language.
struct TileProgram {
  std::string name;
  std::vector<kernel::Parameter> parameters;
  /// From builders that were given those parameters, in the order in which they run.
  std::vector<ir::Function> kernels;
};

struct TileOptions {
  /// As for a model, or "webgpu", "cuda" or one such as "cuda:sm_90".
  std::string target = "cpu";
  /// The positions of the parameters that a call returns. They start as zeros. The others are its inputs, in
  /// order.
  std::vector<size_t> outputs;
  std::optional<int> threads;
  /// Names from `tile_optimizations()`, or "insert-barriers" for a kernel that has all of its own.
  std::set<std::string> disable;
  /// Whether calls go to the simulator. A GPU target then needs no GPU.
  bool simulate = false;
  bool cache = true;
};

std::vector<std::string> tile_optimizations();

class SimulatedDevice;

/// A compiled tile program.
class TileKernel {
 public:
  TileKernel(TileProgram program, TileOptions options);

  const runtime::Executor& executor() const { return *executor_; }
  /// Kernel for the lowered IR, Source for LLVM IR, WGSL or CUDA, or Assembly. Graph gives the program as it
  /// was traced.
  std::string emit(Stage stage) const;
  /// JSON: what the simulator counted in the last call.
  std::string report() const;

 private:
  TileProgram program_;
  TileOptions options_;
  std::unique_ptr<runtime::Executor> executor_;
  const SimulatedDevice* simulator_ = nullptr;
};

}  // namespace intarsia::driver
