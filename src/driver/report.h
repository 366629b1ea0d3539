#pragma once

#include <string>

#include "driver/compilation.h"

namespace intarsia::driver {

/// The arithmetic of a kernel: two for each term of a product, and one for any other operation.
ir::Expr count_flops(const plan::Chain& chain);
/// The size of the tensors that a kernel reads from outside, and of its result.
ir::Expr count_bytes(const plan::Chain& chain);

/// Such as `nodes "conv1", "relu1"`.
std::string describe_nodes(const plan::Chain& chain);

/// The JSON text behind `Model::plan`. Its figures take free sizes at their nominal values.
std::string describe_plan(const Compilation& compilation);

}  // namespace intarsia::driver
