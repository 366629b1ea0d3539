#pragma once

#include <functional>

#include "onnx/node.h"

/// The ops that the importer knows. Each is a row in its family's file: a name, and a function that says the
/// op in the words of graph/library. Shapes and types follow from that.
namespace intarsia::onnx {

/// The opsets against whose specification the rows were written.
inline constexpr int64_t kOldestOpset = 7;
inline constexpr int64_t kNewestOpset = 29;

/// A node's outputs, in order. It is Unsupported for the node to name one that is not here.
struct Results {
  Results(Array only) : arrays{std::move(only)} {}
  Results(Arrays all) : arrays(std::move(all)) {}

  Arrays arrays;
};

struct OpRow {
  std::string_view name;  ///< After its domain and a dot, unless the op is ONNX's own.
  std::function<Results(Node&)> translate;
  size_t weight_input = 1;  ///< The input that a layout for the weight applies to.
};
using OpRows = std::vector<OpRow>;

OpRows activation_ops();
OpRows attention_ops();
OpRows constant_ops();
OpRows elementwise_ops();
OpRows layer_ops();
OpRows movement_ops();
OpRows packed_weight_ops();
OpRows quantization_ops();
OpRows quantized_layer_ops();
OpRows reduction_ops();
OpRows resize_ops();

/// Null if no row has this node's op.
const OpRow* find_op(const StoredNode& node);

}  // namespace intarsia::onnx
