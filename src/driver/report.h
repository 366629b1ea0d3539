#pragma once

#include <string>

#include "driver/compilation.h"

namespace intarsia::driver {

/// The arithmetic of a group: two for each term of a product, and one for any other operation.
ir::Expr count_flops(const plan::Group& group);
/// The size of the tensors that a group reads, and of its result.
ir::Expr count_bytes(const plan::Group& group);

/// Such as `contract+add+max`.
std::string kernel_name(const plan::Group& group);
/// Such as `nodes "conv1", "relu1"`.
std::string describe_nodes(const plan::Group& group);

/// The JSON text behind `Model::plan`. Its figures take free sizes at their nominal values.
std::string describe_plan(const Compilation& compilation);

}  // namespace intarsia::driver
