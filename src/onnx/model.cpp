#include "onnx/model.h"

#include <onnx.pb.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <climits>
#include <cstring>

#include "support/dispatch.h"
#include "support/text.h"

namespace intarsia::onnx {
namespace {

using proto::AttributeProto;
using proto::TensorProto;

static_assert(std::endian::native == std::endian::little, "raw data is used as it lies in the file");

std::optional<ElementType> find_data_type(int64_t data_type) {
  using enum ElementType;
  static const std::map<int64_t, ElementType> types{
      {TensorProto::BOOL, Bool},  {TensorProto::INT8, I8},    {TensorProto::UINT8, U8},
      {TensorProto::INT16, I16},  {TensorProto::UINT16, U16}, {TensorProto::INT32, I32},
      {TensorProto::UINT32, U32}, {TensorProto::INT64, I64},  {TensorProto::UINT64, U64},
      {TensorProto::FLOAT, F32},  {TensorProto::DOUBLE, F64},
  };
  const auto found = types.find(data_type);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

template <class Message>
Message parse(std::span<const std::byte> bytes, std::string_view what) {
  check<InvalidInput>(bytes.size() <= INT_MAX, "an ONNX {} holds at most 2 GiB; more needs external data",
                      what);
  Message message;
  check<InvalidInput>(message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
                      "not an ONNX {}, or a truncated one", what);
  return message;
}

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

template <class Field>
std::string pack(const Field& field, ElementType type) {
  return dispatch(type, [&]<class T>(T) {
    std::string bytes(field.size() * sizeof(T), 0);
    for (int i = 0; i < field.size(); ++i) {
      const auto element = static_cast<T>(field[i]);
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
    return bytes;
  });
}

/// Weights are moved out of the message, and not copied.
std::string take_bytes(TensorProto& tensor) {
  // Narrow integers are listed a byte at a time.
  const std::optional<ElementType> type =
      find_narrow_type(tensor.data_type()) ? ElementType::U8 : find_data_type(tensor.data_type());
  if (tensor.has_raw_data() || !type) return std::move(*tensor.mutable_raw_data());
  switch (*type) {
    case ElementType::F32:
      return pack(tensor.float_data(), *type);
    case ElementType::F64:
      return pack(tensor.double_data(), *type);
    case ElementType::I64:
      return pack(tensor.int64_data(), *type);
    case ElementType::U32:
    case ElementType::U64:
      return pack(tensor.uint64_data(), *type);
    default:
      return pack(tensor.int32_data(), *type);
  }
}

StoredTensor take_tensor(TensorProto& tensor) {
  check<Unsupported>(!tensor.has_segment(), "tensors in segments are not supported");
  StoredTensor stored{tensor.data_type(), {tensor.dims().begin(), tensor.dims().end()}, {}};
  if (tensor.data_location() == TensorProto::EXTERNAL) {
    ExternalData& entries = stored.data.emplace<ExternalData>();
    for (const auto& entry : tensor.external_data()) entries[entry.key()] = entry.value();
  } else {
    stored.data = std::make_shared<std::string>(take_bytes(tensor));
  }
  return stored;
}

Attribute take_attribute(AttributeProto& attribute) {
  switch (attribute.type()) {
    case AttributeProto::INT:
      return attribute.i();
    case AttributeProto::FLOAT:
      return double{attribute.f()};
    case AttributeProto::STRING:
      return attribute.s();
    case AttributeProto::TENSOR:
      return take_tensor(*attribute.mutable_t());
    case AttributeProto::INTS:
      return Integers(attribute.ints().begin(), attribute.ints().end());
    case AttributeProto::FLOATS:
      return Reals(attribute.floats().begin(), attribute.floats().end());
    default:
      return {};
  }
}

StoredNode take_node(proto::NodeProto& node) {
  StoredNode stored{.name = node.name(),
                    .op_type = node.op_type(),
                    .domain = is_default_domain(node.domain()) ? "" : node.domain(),
                    .inputs = {node.input().begin(), node.input().end()},
                    .outputs = {node.output().begin(), node.output().end()}};
  for (AttributeProto& attribute : *node.mutable_attribute()) {
    if (!stored.attributes.emplace(attribute.name(), take_attribute(attribute)).second) {
      fail<InvalidInput>("{}: the attribute {} is given twice", stored.description(),
                         quote(attribute.name()));
    }
  }
  return stored;
}

StoredInput read_input(const proto::ValueInfoProto& input) {
  check<InvalidInput>(input.type().value_case() != proto::TypeProto::VALUE_NOT_SET, "input {} has no type",
                      quote(input.name()));
  StoredInput stored{.name = input.name()};
  const proto::TypeProto::Tensor& type = input.type().tensor_type();
  if (input.type().has_tensor_type()) stored.data_type = type.elem_type();
  if (type.has_shape()) stored.shape.emplace();
  for (const auto& dimension : type.shape().dim()) {
    // Some exporters write -1 for a free size.
    const bool is_fixed = dimension.has_dim_value() && dimension.dim_value() >= 0;
    stored.shape->push_back(
        {is_fixed ? std::optional(dimension.dim_value()) : std::nullopt, dimension.dim_param()});
  }
  return stored;
}

}  // namespace

ElementType element_type(int64_t data_type) {
  if (const auto type = find_data_type(data_type)) return *type;
  check<InvalidInput>(data_type > 0 && data_type <= INT_MAX, "{} is not an element type", data_type);
  const int number = static_cast<int>(data_type);
  std::string name =
      TensorProto::DataType_IsValid(number) ? TensorProto::DataType_Name(number) : std::to_string(number);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  fail<Unsupported>("the element type {} is not supported", name);
}

void NarrowType::refuse() const {
  fail<Unsupported>(
      "the element type {}int{} is supported only between QuantizeLinear, or an initialiser, and "
      "DequantizeLinear",
      is_signed() ? "" : "u", bits);
}

std::optional<NarrowType> find_narrow_type(int64_t data_type) {
  static const std::map<int64_t, NarrowType> types{
      {TensorProto::INT4, {4, ElementType::I8}},
      {TensorProto::UINT4, {4, ElementType::U8}},
      {TensorProto::INT2, {2, ElementType::I8}},
      {TensorProto::UINT2, {2, ElementType::U8}},
  };
  const auto found = types.find(data_type);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

std::string StoredNode::label() const {
  if (!name.empty()) return name;
  return outputs.empty() ? op_type : op_type + ":" + outputs[0];
}

std::string StoredNode::description() const {
  const std::string type = quote(qualified_op());
  return fmt::format("node {} ({})", quote(label()), type.substr(1, type.size() - 2));
}

StoredModel parse_model(std::span<const std::byte> bytes) {
  auto message = parse<proto::ModelProto>(bytes, "model");
  check<InvalidInput>(message.has_graph(), "not an ONNX model: it has no graph");
  check<InvalidInput>(message.opset_import_size() > 0, "the model names no opset; it may be truncated");
  proto::GraphProto& graph = *message.mutable_graph();
  check<Unsupported>(graph.sparse_initializer_size() == 0, "sparse initialisers are not supported");

  StoredModel model;
  for (const auto& opset : message.opset_import()) {
    if (is_default_domain(opset.domain())) model.opset = opset.version();
  }
  for (TensorProto& tensor : *graph.mutable_initializer()) {
    const bool is_new = model.initializers.emplace(tensor.name(), take_tensor(tensor)).second;
    check<InvalidInput>(is_new, "the initialiser {} is given twice", quote(tensor.name()));
  }
  for (const proto::ValueInfoProto& input : graph.input()) {
    if (!model.initializers.contains(input.name())) model.inputs.push_back(read_input(input));
  }
  for (proto::NodeProto& node : *graph.mutable_node()) model.nodes.push_back(take_node(node));
  for (const proto::ValueInfoProto& output : graph.output()) model.outputs.push_back(output.name());
  return model;
}

StoredTensor parse_tensor(std::span<const std::byte> bytes) {
  auto message = parse<TensorProto>(bytes, "tensor");
  return take_tensor(message);
}

}  // namespace intarsia::onnx
