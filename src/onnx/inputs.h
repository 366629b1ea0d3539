#pragma once

#include "graph/builder.h"
#include "onnx/model.h"

namespace intarsia::onnx {

/// The shapes that the caller fixes, by input name.
using Shapes = std::map<std::string, std::vector<int64_t>>;

/// Throws InvalidInput if `shapes` names something that is not an input.
void check_shape_names(const Shapes& shapes, const std::vector<StoredInput>& inputs);

/// Each size that neither the model nor `shapes` fixes becomes a free size of its own, since real files give
/// one name to different sizes.
graph::Type input_type(const StoredInput& input, const Shapes& shapes, graph::Builder& builder);

/// The type of an input as the caller passes it, with an axis for each digit of `layout`.
graph::Type stored_type(const graph::Type& type, const ir::Layout& layout);

}  // namespace intarsia::onnx
