// Ops on quantised tensors. Each is its float op, between `dequantize` and perhaps `quantize`.

#include <algorithm>

#include "graph/library/matmul.h"
#include "graph/library/quantize.h"
#include "graph/library/reshape.h"
#include "graph/library/views.h"
#include "onnx/ops/quantization.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

using Inputs = std::vector<std::optional<Array>>;
/// Shapes a scale or a zero point to broadcast against its tensor.
using Spread = std::function<Array(const Array& parameter, const Array& x)>;

/// The float op of this name, with the attributes of `node`.
Array float_op(std::string_view name, Node& node, Inputs inputs, int64_t opset = kNewestOpset) {
  const OpRow* row = find_op({.op_type = std::string(name)});
  return node.with_inputs(std::move(inputs), opset, row->translate).arrays.at(0);
}

Array whole(const Array& parameter, const Array& /*x*/) { return per_tensor(parameter); }

Spread along(int64_t axis) {
  return [=](const Array& parameter, const Array& x) { return per_axis(parameter, x, axis); };
}

/// For each row (`summed` is -1) or each column (-2) of a factor, given as a vector or with all the axes.
Spread across(int64_t summed) {
  return [=](const Array& parameter, const Array& x) {
    if (x.rank() < 2 || product(parameter.shape()) == 1) return per_tensor(parameter);
    if (parameter.rank() == 1) return per_axis(parameter, x, -3 - summed);
    Exprs shape = x.shape();
    shape[x.rank() + summed] = 1;
    return broadcast_to(parameter, shape);
  };
}
Spread by_row() { return across(-1); }
Spread by_column() { return across(-2); }

/// Where a quantised tensor is among the inputs of a node.
struct Positions {
  size_t data;
  std::optional<size_t> scale;  ///< Without one, the tensor stands for int32 values.
  size_t zero;
};

Array dequantized(Node& node, const Positions& at, const Spread& spread = whole) {
  const Array x = node.input(at.data);
  check_quantized_type(x.element());
  const Array scale = at.scale ? spread(node.float_input(*at.scale), x)
                               : x.with(node.builder().scalar(ElementType::I32, 1.0));
  return dequantize(x, scale, spread(zero_point(node, node.find_input(at.zero), x.element()), x));
}

/// The input at `first`, which its scale and its zero point follow.
Array dequantized(Node& node, size_t first, const Spread& spread = whole) {
  return dequantized(node, {first, first + 1, first + 2}, spread);
}

/// `y` by the scale at `first` and the zero point after it. Without that, it has the type of the first input.
Array requantized(const Array& y, Node& node, size_t first) {
  const std::optional<Array> given = node.find_input(first + 1);
  const Array zero = zero_point(node, given, (given ? *given : node.input(0)).element());
  check_quantized_type(zero.element());
  return Quantization{per_tensor(node.float_input(first)), per_tensor(zero)}.to_integer(y);
}

/// The int32 bias of a product, whose step is `factor` times those of the factors. Its last axis is that of
/// the weights' scales.
std::optional<Array> find_bias(Node& node, size_t position, double factor = 1) {
  const std::optional<Array> bias = node.find_input(position);
  if (!bias) return std::nullopt;
  check<InvalidInput>(bias->element() == ElementType::I32, "the bias is {}, not int32",
                      info(bias->element()).name);
  const Array steps = node.input(4);
  const Array scale = per_tensor(node.input(1)) * reshape(steps, {product(steps.shape())});
  return dequantize(*bias, factor == 1 ? scale : scale * factor, bias->scalar(0));
}

/// The float op on the dequantised first input and on `others`. Its channels may come last.
Array spatial_op(std::string_view name, Node& node, Inputs others = {}) {
  const Array x = dequantized(node, 0);
  const bool is_last = node.flag("channels_last") && x.rank() > 2;
  Axes to_first = graph::axis_range(0, x.rank());
  Axes to_last = to_first;
  if (is_last) {
    std::ranges::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());
    std::ranges::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
  }
  others.insert(others.begin(), is_last ? transpose(x, to_first) : x);
  const Array y = float_op(name, node, std::move(others));
  return is_last ? transpose(y, to_last) : y;
}

Array conv_integer_op(Node& node) {
  return float_op("Conv", node, {dequantized(node, {0, {}, 2}), dequantized(node, {1, {}, 3}, along(0))});
}

Array mat_mul_integer_op(Node& node) {
  const Array a = dequantized(node, {0, {}, 2}, by_row());
  return matmul(a, dequantized(node, {1, {}, 3}, by_column()));
}

Array conv_op(Node& node) {
  return requantized(spatial_op("Conv", node, {dequantized(node, 3, along(0)), find_bias(node, 8)}), node, 6);
}

Array mat_mul_op(Node& node) {
  const Array a = dequantized(node, 0, by_row());
  return requantized(matmul(a, dequantized(node, 3, by_column())), node, 6);
}

Array gemm_op(Node& node) {
  const Array y = float_op("Gemm", node,
                           {dequantized(node, 0), dequantized(node, 3, along(node.flag("transB") ? 0 : 1)),
                            find_bias(node, 6, node.real("alpha", 1))});
  return node.find_input(7) ? requantized(y, node, 7) : y;
}

Array dynamic_quantize_mat_mul_op(Node& node) {
  const Array a = node.float_input(0);
  const Quantization fitted = fit_quantization(a);
  const Array rounded = fitted.to_real(fitted.to_integer(a));
  return plus_bias(matmul(rounded, dequantized(node, 1, by_column())), node.find_input(4));
}

Array mat_mul_integer_to_float_op(Node& node) {
  const Array a = dequantized(node, {0, 2, 4});
  return plus_bias(matmul(a, dequantized(node, {1, 3, 5}, by_column())), node.find_input(6));
}

auto unary_op(std::string_view name) {
  return [=](Node& node) { return requantized(float_op(name, node, {dequantized(node, 0)}), node, 3); };
}

auto binary_op(std::string_view name) {
  return [=](Node& node) {
    return requantized(float_op(name, node, {dequantized(node, 0), dequantized(node, 3)}), node, 6);
  };
}

auto pool_op(std::string_view name) {
  return [=](Node& node) { return requantized(spatial_op(name, node), node, 3); };
}

Array softmax_op(Node& node) {
  const Array x = dequantized(node, 0);
  // Whatever the opset, the axis is the last by default.
  const auto opset = node.get<int64_t>("opset");
  return requantized(float_op("Softmax", node, {x}, node.has("axis") ? opset : kNewestOpset), node, 3);
}

Array where_op(Node& node) {
  return requantized(float_op("Where", node, {node.input(0), dequantized(node, 1), dequantized(node, 4)}),
                     node, 7);
}

Array concat_op(Node& node) {
  Inputs pieces;
  for (size_t first = 2; first == 2 || node.find_input(first); first += 3)
    pieces.emplace_back(dequantized(node, first));
  node.input(1);  // The first input is a scale, so only the zero point can give the type.
  return requantized(float_op("Concat", node, std::move(pieces)), node, 0);
}

}  // namespace

OpRows quantized_layer_ops() {
  return {
      {"ConvInteger", conv_integer_op},
      {"MatMulInteger", mat_mul_integer_op},
      {"QLinearConv", conv_op, 3},
      {"QLinearMatMul", mat_mul_op, 3},
      {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_mat_mul_op},
      {"com.microsoft.MatMulIntegerToFloat", mat_mul_integer_to_float_op},
      {"com.microsoft.QGemm", gemm_op, 3},
      {"com.microsoft.QLinearAdd", binary_op("Add"), 3},
      {"com.microsoft.QLinearAveragePool", pool_op("AveragePool")},
      {"com.microsoft.QLinearConcat", concat_op},
      {"com.microsoft.QLinearConv", conv_op, 3},
      {"com.microsoft.QLinearGlobalAveragePool", pool_op("GlobalAveragePool")},
      {"com.microsoft.QLinearLeakyRelu", unary_op("LeakyRelu")},
      {"com.microsoft.QLinearMul", binary_op("Mul"), 3},
      {"com.microsoft.QLinearSigmoid", unary_op("Sigmoid")},
      {"com.microsoft.QLinearSoftmax", softmax_op},
      {"com.microsoft.QLinearWhere", where_op},
  };
}

}  // namespace intarsia::onnx
