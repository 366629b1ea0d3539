#pragma once

#include "onnx/model.h"

namespace intarsia::onnx {

/// The nodes, each after those that make its inputs and otherwise in the file's order. Throws InvalidInput
/// unless every value that is used is defined exactly once, and without a cycle.
std::vector<const StoredNode*> order_nodes(const StoredModel& model);

}  // namespace intarsia::onnx
