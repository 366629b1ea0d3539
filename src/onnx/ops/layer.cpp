// Matrix products, convolution and pooling.

#include <cmath>

#include "graph/library/matmul.h"
#include "graph/library/reshape.h"
#include "graph/library/window.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

using graph::Window;
using graph::WindowAxis;

Array scaled(const Array& x, double factor) {
  check<Unsupported>(is_float(x.element()) || (factor >= 0 && factor == std::trunc(factor)),
                     "scaling integers by {} is not supported", factor);
  return factor == 1 ? x : x * factor;
}

Array gemm_op(Node& node) {
  Array a = node.input(0);
  Array b = node.input(1);
  check<InvalidInput>(b.rank() == 2 && (a.rank() == 2 || node.opset() >= 29),
                      "the factors must be matrices, but have {} and {} axes", a.rank(), b.rank());
  if (node.flag("transA") && a.rank() > 1) a = swap_axes(a, -2, -1);
  if (node.flag("transB")) b = swap_axes(b, 0, 1);
  Array y = scaled(matmul(a, b), node.real("alpha", 1));
  const double beta = node.real("beta", 1);
  const std::optional<Array> addend = node.find_input(2);
  if (addend && beta != 0) y = y + broadcast_to(scaled(*addend, beta), y.shape());
  return y;
}

/// An attribute that lists `count` integers.
Integers read_list(Node& node, std::string_view name, size_t count, int64_t fallback) {
  Integers list = node.find<Integers>(name).value_or(Integers(count, fallback));
  check<InvalidInput>(list.size() == count, "{} must have {} entries, not {}", quote(name), count,
                      list.size());
  return list;
}

/// Shares out a `total` between the two ends.
graph::Padding automatic_padding(const std::string& mode, const Expr& total) {
  if (mode == "VALID") return {};
  check<InvalidInput>(mode == "SAME_UPPER" || mode == "SAME_LOWER", "there is no \"auto_pad\" {}",
                      quote(mode));
  const Expr before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
  return {before, total - before};
}

Window read_window(Node& node, const Exprs& taps, bool ceil_mode) {
  const Array x = node.input(0);
  const size_t rank = taps.size();
  check<InvalidInput>(x.rank() == rank + 2, "a kernel of {} axes needs an input of {}, not {}", rank,
                      rank + 2, x.rank());
  const Integers strides = read_list(node, "strides", rank, 1);
  const Integers dilations = read_list(node, "dilations", rank, 1);
  const Integers pads = read_list(node, "pads", 2 * rank, 0);
  const std::string mode = node.text("auto_pad", "NOTSET");
  Window window;
  for (size_t i = 0; i < rank; ++i) {
    WindowAxis& axis = window.emplace_back(WindowAxis{taps[i], strides[i], dilations[i]});
    if (mode == "NOTSET" || mode.empty()) {
      axis.padding = {pads[i], pads[rank + i]};
      axis.may_overhang = ceil_mode;
    } else {
      axis.padding = automatic_padding(mode, same_padding(axis, x.shape()[2 + i]));
    }
  }
  return window;
}

Exprs kernel_shape(Node& node) {
  const auto taps = node.get<Integers>("kernel_shape");
  return {taps.begin(), taps.end()};
}

Exprs convolution_taps(Node& node) {
  const Array weights = node.input(1);
  check<InvalidInput>(weights.rank() > 2, "the weights need at least 3 axes, not {}", weights.rank());
  return node.has("kernel_shape") ? kernel_shape(node)
                                  : Exprs(weights.shape().begin() + 2, weights.shape().end());
}

Array add_bias(Node& node, const Array& y) {
  const std::optional<Array> bias = node.find_input(2);
  return bias ? y + per_channel(*bias, y) : y;
}

Array conv_op(Node& node) {
  const Window window = read_window(node, convolution_taps(node), false);
  return add_bias(node, convolve(node.input(0), node.input(1), window, node.integer("group", 1)));
}

Array conv_transpose_op(Node& node) {
  const Array x = node.input(0);
  const std::string mode = node.text("auto_pad", "NOTSET");
  Window window = read_window(node, convolution_taps(node), false);
  const Integers extra = read_list(node, "output_padding", window.size(), 0);
  const Integers wanted = read_list(node, "output_shape", window.size(), 0);
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const Expr& size = x.shape()[2 + i];
    if (node.has("output_shape") || mode.starts_with("SAME")) {
      const Expr total =
          axis.covered_by(size) + extra[i] - (node.has("output_shape") ? wanted[i] : size * axis.stride);
      axis.padding = automatic_padding(mode == "SAME_UPPER" ? mode : "SAME_LOWER", max(total, 0));
      axis.padding.after += min(total, 0);
    }
    axis.padding.after = axis.padding.after - extra[i];
  }
  return add_bias(node, convolve_transposed(x, node.input(1), window, node.integer("group", 1)));
}

Window pool_window(Node& node) { return read_window(node, kernel_shape(node), node.flag("ceil_mode")); }

Array average_pool_op(Node& node) {
  const auto count_padding =
      node.flag("count_include_pad") ? graph::CountPadding::Yes : graph::CountPadding::No;
  return average_pool(node.float_input(0), pool_window(node), count_padding);
}

Array max_pool_op(Node& node) {
  node.ignore("storage_order");  // It concerns only the second output.
  return max_pool(node.input(0), pool_window(node));
}

}  // namespace

OpRows layer_ops() {
  return {
      {"AveragePool", average_pool_op},
      {"Conv", conv_op},
      {"ConvTranspose", conv_transpose_op},
      {"Gemm", gemm_op},
      {"MatMul", [](Node& node) { return matmul(node.input(0), node.input(1)); }},
      {"MaxPool", max_pool_op},
  };
}

}  // namespace intarsia::onnx
