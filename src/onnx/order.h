#pragma once

#include "onnx/model.h"

namespace intarsia::onnx {

/// The nodes, each after those that make its inputs and otherwise in the file's order. Throws InvalidInput
/// unless every value that is used is defined exactly once, and without a cycle.
std::vector<const StoredNode*> order_nodes(const StoredModel& model);

/// Those of the `ordered` nodes on which `outputs` depend.
std::vector<const StoredNode*> needed_nodes(const std::vector<const StoredNode*>& ordered,
                                            const std::vector<std::string>& outputs);

}  // namespace intarsia::onnx
