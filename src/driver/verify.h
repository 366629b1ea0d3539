#pragma once

#include <optional>
#include <string>
#include <vector>

#include "intarsia/options.h"
#include "intarsia/tensor.h"
#include "ir/function.h"

namespace intarsia::driver {

/// How far a tensor is from the reference.
struct Deviation {
  std::string name;
  double largest_error = 0;
  /// The largest error as a share of what the precision promise allows. Above 1, the tensor is wrong.
  double share_of_tolerance = 0;

  bool ok() const { return share_of_tolerance <= 1; }
};

struct Verdict {
  std::vector<Deviation> outputs;
  /// Of the quantised tensors, each on the compiled values of those before it. Its error is in steps.
  std::optional<Deviation> worst_layer;
  /// If an output is wrong, the first kernel whose result is, with the model's nodes in its name.
  std::optional<Deviation> first_wrong_kernel;
};

/// Compiles and runs a graph on `inputs` (in the graph's order), and compares with the float64 evaluator.
Verdict verify(const ir::Function& graph, const CompileOptions& options, const std::vector<Tensor>& inputs);

}  // namespace intarsia::driver
