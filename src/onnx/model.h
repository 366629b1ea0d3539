#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "intarsia/element_type.h"

/// What an ONNX file says, as plain data that is not yet checked. Only model.cpp sees protobuf.
namespace intarsia::onnx {

/// Throws Unsupported for a value of TensorProto.DataType that ElementType lacks.
ElementType element_type(int64_t data_type);

/// An integer type of fewer than 8 bits. Only quantising and dequantising take one.
struct NarrowType {
  int bits;
  ElementType holder;  ///< The type of 8 bits in which the importer keeps its values.

  bool is_signed() const { return holder == ElementType::I8; }
  double least() const { return is_signed() ? -(1 << (bits - 1)) : 0; }
  double most() const { return least() + (1 << bits) - 1; }
  /// Throws Unsupported.
  [[noreturn]] void refuse() const;
};
std::optional<NarrowType> find_narrow_type(int64_t data_type);

/// Where the bytes of a tensor lie: "location", and perhaps "offset" and "length".
using ExternalData = std::map<std::string, std::string>;

struct StoredTensor {
  int64_t data_type = 0;
  std::vector<int64_t> shape;
  /// The elements as they lie in memory, whichever field of the file held them.
  std::variant<std::shared_ptr<std::string>, ExternalData> data;
};

using Integers = std::vector<int64_t>;
using Reals = std::vector<double>;
/// The first alternative stands for the kinds that no op reads, such as graphs.
using Attribute = std::variant<std::monostate, int64_t, double, std::string, StoredTensor, Integers, Reals>;

struct StoredNode {
  std::string name, op_type;
  std::string domain;  ///< Empty for ONNX's own ops.
  /// An empty name stands for one that is left out.
  std::vector<std::string> inputs, outputs;
  std::map<std::string, Attribute, std::less<>> attributes;

  /// The op type, after any domain and a dot.
  std::string qualified_op() const { return domain.empty() ? op_type : domain + "." + op_type; }
  /// The name, or else the op type and the first output.
  std::string label() const;
  /// How errors refer to it.
  std::string description() const;
};

struct Dimension {
  std::optional<int64_t> size;  ///< Absent if it is free.
  std::string label;
};

struct StoredInput {
  std::string name;
  std::optional<int64_t> data_type;             ///< Absent if it is not a tensor.
  std::optional<std::vector<Dimension>> shape;  ///< Absent if even the rank is free.
};

/// The declared types of outputs and inner values are left out: they follow from the ops, and files get
/// them wrong.
struct StoredModel {
  std::optional<int64_t> opset;  ///< Of ONNX's own ops.
  std::map<std::string, StoredTensor> initializers;
  std::vector<StoredInput> inputs;  ///< Without those that have an initialiser.
  std::vector<StoredNode> nodes;
  std::vector<std::string> outputs;
};

StoredModel parse_model(std::span<const std::byte> bytes);
StoredTensor parse_tensor(std::span<const std::byte> bytes);

}  // namespace intarsia::onnx
