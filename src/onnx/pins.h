#pragma once

#include "graph/library/array.h"
#include "intarsia/options.h"
#include "onnx/model.h"

/// The layouts that the caller demands, as `CompileOptions` describes them.
namespace intarsia::onnx {

/// Reads the layout of an input, an output or a node's data. Throws InvalidInput unless it fits the rank.
ir::Layout parse_data_layout(const std::string& text, size_t rank);

/// Throws InvalidInput if `layouts` names an op type that does not exist.
void check_op_types(const Layouts& layouts, const StoredModel& model);
/// Throws InvalidInput if `layouts` names something that is neither an input nor an output.
void check_io_names(const IoLayouts& layouts, const StoredModel& model);

/// The layouts that are demanded of one node.
class NodePins {
 public:
  /// An entry for each input that the node names, which is empty where it leaves one out.
  using Inputs = std::vector<std::optional<graph::Array>>;

  NodePins(const Layouts& layouts, const StoredNode& node, const Inputs& inputs, size_t weight_input);

  Inputs pin_inputs(Inputs inputs) const;
  graph::Arrays pin_results(graph::Arrays results) const;

 private:
  size_t weight_input_;
  std::string data_, weight_, output_;  ///< Empty where the compiler chooses.
};

}  // namespace intarsia::onnx
