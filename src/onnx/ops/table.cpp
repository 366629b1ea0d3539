#include "onnx/ops/table.h"

#include <unordered_map>

namespace intarsia::onnx {
namespace {

std::unordered_map<std::string_view, OpRow> rows_by_name() {
  std::unordered_map<std::string_view, OpRow> rows;
  for (const auto family :
       {activation_ops, attention_ops, constant_ops, elementwise_ops, layer_ops, movement_ops,
        packed_weight_ops, quantization_ops, quantized_layer_ops, reduction_ops, resize_ops}) {
    for (const OpRow& row : family()) check(rows.emplace(row.name, row).second, "{} has two rows", row.name);
  }
  return rows;
}

}  // namespace

const OpRow* find_op(const StoredNode& node) {
  static const auto rows = rows_by_name();
  const auto found = rows.find(node.qualified_op());
  return found != rows.end() && !node.op_type.contains('.') ? &found->second : nullptr;
}

}  // namespace intarsia::onnx
