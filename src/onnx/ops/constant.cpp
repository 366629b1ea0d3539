// Ops that make a tensor from attributes and sizes.

#include <algorithm>
#include <cmath>

#include "graph/library/reshape.h"
#include "graph/library/views.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

template <class Element, class Number>
Array vector_constant(const Node& node, ElementType type, const std::vector<Number>& numbers) {
  Tensor tensor(type, {std::ssize(numbers)});
  std::ranges::copy(numbers, tensor.elements<Element>().begin());
  return node.constant(std::move(tensor));
}

Array constant_op(Node& node) {
  const auto floats = [&](const Reals& numbers) {
    return vector_constant<float>(node, ElementType::F32, numbers);
  };
  const auto integers = [&](const Integers& numbers) {
    return vector_constant<int64_t>(node, ElementType::I64, numbers);
  };
  if (const auto value = node.find<double>("value_float")) return reshape(floats({*value}), {});
  if (const auto value = node.find<Reals>("value_floats")) return floats(*value);
  if (const auto value = node.find<int64_t>("value_int")) return reshape(integers({*value}), {});
  if (const auto value = node.find<Integers>("value_ints")) return integers(*value);
  for (const char* name : {"sparse_value", "value_string", "value_strings"}) {
    check<Unsupported>(!node.has(name), "the attribute {} is not supported", quote(name));
  }
  return node.constant(node.get<StoredTensor>("value"));
}

Array constant_of_shape_op(Node& node) {
  const std::optional<StoredTensor> value = node.find<StoredTensor>("value");
  const Array fill =
      value ? node.constant(*value) : Array(node.builder(), node.builder().scalar(ElementType::F32, 0.0));
  return broadcast_to(reshape(fill, {}), node.sizes(0));
}

Array float_range(Node& node) {
  const double count = std::max(std::ceil((node.number(1) - node.number(0)) / node.number(2)), 0.0);
  check<InvalidInput>(count <= graph::Variable::kLargestSize, "the range has {} elements", count);
  const Array steps = cast(arange(node.builder(), 0, static_cast<int64_t>(count)), node.input(0).element());
  return steps * reshape(node.input(2), {}) + reshape(node.input(0), {});
}

Array range_op(Node& node) {
  node.ignore("stash_type");  // It concerns only the 16-bit floats.
  for (const Array& argument : {node.input(0), node.input(1), node.input(2)}) {
    check<InvalidInput>(product(argument.shape()) == 1, "the start, limit and delta must be scalars");
  }
  const ElementType type = node.input(0).element();
  if (is_float(type)) return float_range(node);
  return cast(arange(node.builder(), node.sizes(0)[0], node.sizes(1)[0], node.find_integers(2)->at(0)), type);
}

Array shape_op(Node& node) {
  const Array x = node.input(0);
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = node.integer(name, fallback);
    return x.shape().begin() + std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const auto start = bound("start", 0);
  return x.with(node.builder().sizes({start, std::max(start, bound("end", x.rank()))}));
}

Array size_op(Node& node) { return {node.builder(), node.builder().index(product(node.input(0).shape()))}; }

}  // namespace

OpRows constant_ops() {
  return {
      {"Constant", constant_op}, {"ConstantOfShape", constant_of_shape_op},
      {"Range", range_op},       {"Shape", shape_op},
      {"Size", size_op},
  };
}

}  // namespace intarsia::onnx
