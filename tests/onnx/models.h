#pragma once

#include <onnx.pb.h>

#include "graph/evaluate.h"
#include "onnx/import.h"
#include "runtime/fixtures.h"

/// Small models, written with the generated classes so that a test can then break any field.
namespace intarsia::onnx::fixtures {

using proto::AttributeProto;
using proto::TensorProto;
using runtime::fixtures::refuses_with;
using Names = std::vector<std::string>;
using Floats = std::vector<float>;

inline std::string raw_bytes(const Floats& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(float)};
}

inline Floats floats(const Tensor& tensor) {
  Floats elements;
  for (const ir::Number number : ir::to_numbers(tensor)) elements.push_back(static_cast<float>(number.real));
  return elements;
}

inline std::span<const std::byte> as_bytes(const std::string& text) { return std::as_bytes(std::span(text)); }

inline AttributeProto& add_attribute(proto::NodeProto& node, const std::string& name,
                                     const std::vector<int64_t>& values) {
  AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(AttributeProto::INTS);
  attribute.mutable_ints()->Add(values.begin(), values.end());
  return attribute;
}

/// Starts with the output "y" and nothing else.
class TestModel {
 public:
  TestModel() {
    message.add_opset_import()->set_version(17);
    graph().add_output()->set_name("y");
  }

  proto::GraphProto& graph() { return *message.mutable_graph(); }

  proto::TypeProto::Tensor& input(const std::string& name, const std::vector<int64_t>& shape) {
    proto::ValueInfoProto& input = *graph().add_input();
    input.set_name(name);
    proto::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(TensorProto::FLOAT);
    proto::TensorShapeProto& sizes = *type.mutable_shape();
    for (const int64_t size : shape) sizes.add_dim()->set_dim_value(size);
    return type;
  }

  TensorProto& weights(const std::string& name, const Floats& elements) {
    TensorProto& tensor = vector(name, TensorProto::FLOAT, elements.size());
    tensor.set_raw_data(raw_bytes(elements));
    return tensor;
  }

  void integers(const std::string& name, const std::vector<int64_t>& elements) {
    vector(name, TensorProto::INT64, elements.size())
        .mutable_int64_data()
        ->Add(elements.begin(), elements.end());
  }

  proto::NodeProto& node(const std::string& op, const Names& inputs, const std::string& output = "y") {
    proto::NodeProto& node = *graph().add_node();
    node.set_op_type(op);
    for (const std::string& name : inputs) node.add_input(name);
    node.add_output(output);
    return node;
  }

  ImportedModel import(const ImportOptions& options = {}) const {
    return import_model(as_bytes(message.SerializeAsString()), options);
  }

  /// For a matcher of what importing throws.
  auto importing(const ImportOptions& options = {}) const {
    return [this, options] { import(options); };
  }

  /// The output of a model that has no inputs.
  Floats result(const ImportOptions& options = {}) const {
    return floats(graph::evaluate(import(options).graph, {}).at(0));
  }

  proto::ModelProto message;

 private:
  TensorProto& vector(const std::string& name, int type, size_t size) {
    TensorProto& tensor = *graph().add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(type);
    tensor.add_dims(static_cast<int64_t>(size));
    return tensor;
  }
};

}  // namespace intarsia::onnx::fixtures
