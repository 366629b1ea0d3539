// Activation functions. The default of an attribute is a float32, as the schema has it.

#include "graph/library/math.h"
#include "graph/library/reshape.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

/// A function of `x`, the node's one input, which holds floats.
auto on_floats(Array (*formula)(const Array& x, Node& node)) {
  return [formula](Node& node) { return formula(node.float_input(0), node); };
}

std::optional<Array> find_bound(Node& node, std::string_view attribute, size_t input) {
  if (node.opset() >= 11) {
    const std::optional<Array> bound = node.find_input(input);
    return bound ? std::optional(reshape(*bound, {})) : std::nullopt;
  }
  const std::optional<double> bound = node.find<double>(attribute);
  return bound ? std::optional(node.input(0).scalar(*bound)) : std::nullopt;
}

Array clip_op(Node& node) {
  Array x = node.input(0);
  if (const auto low = find_bound(node, "min", 1)) x = maximum(x, *low);
  if (const auto high = find_bound(node, "max", 2)) x = minimum(x, *high);
  return x;
}

Array celu_op(const Array& x, Node& node) {
  const double alpha = node.real("alpha", 1);
  check<Unsupported>(alpha > 0, "an alpha of {} is not supported", alpha);
  return elu(x / alpha, 1) * alpha;
}

Array gelu_op(const Array& x, Node& node) {
  const std::string approximate = node.text("approximate", "none");
  check<InvalidInput>(approximate == "none" || approximate == "tanh", "there is no approximation {}",
                      quote(approximate));
  return approximate == "tanh" ? gelu_by_tanh(x) : gelu(x);
}

Array hard_sigmoid_op(const Array& x, Node& node) {
  return hard_sigmoid(x, node.real("alpha", 0.2F), node.real("beta", 0.5F));
}

Array selu_op(const Array& x, Node& node) {
  return elu(x, node.real("alpha", 1.6732632F)) * node.real("gamma", 1.050701F);
}

Array shrink_op(const Array& x, Node& node) {
  const double bias = node.real("bias", 0);
  const double threshold = node.real("lambd", 0.5F);
  return where(less(x, -threshold), x + bias, where(less(threshold, x), x - bias, 0.0));
}

Array thresholded_relu_op(const Array& x, Node& node) {
  return where(less(node.real("alpha", 1), x), x, 0.0);
}

}  // namespace

OpRows activation_ops() {
  return {
      {"Celu", on_floats(celu_op)},
      {"Clip", clip_op},
      {"Elu", on_floats([](const Array& x, Node& node) { return elu(x, node.real("alpha", 1)); })},
      {"Gelu", on_floats(gelu_op)},
      {"HardSigmoid", on_floats(hard_sigmoid_op)},
      {"HardSwish", on_floats([](const Array& x, Node&) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); })},
      {"LeakyRelu",
       on_floats([](const Array& x, Node& node) { return leaky_relu(x, node.real("alpha", 0.01F)); })},
      {"Mish", on_floats([](const Array& x, Node&) { return x * tanh(softplus(x)); })},
      {"PRelu", [](Node& node) { return leaky_relu(node.input(0), node.input(1)); }},
      {"Relu", [](Node& node) { return relu(node.input(0)); }},
      {"Selu", on_floats(selu_op)},
      {"Shrink", on_floats(shrink_op)},
      {"Sigmoid", [](Node& node) { return sigmoid(node.float_input(0)); }},
      {"Softplus", [](Node& node) { return softplus(node.float_input(0)); }},
      {"Softsign", on_floats([](const Array& x, Node&) { return x / (abs(x) + 1.0); })},
      {"Swish", on_floats([](const Array& x, Node& node) { return x * sigmoid(x * node.real("alpha", 1)); })},
      {"ThresholdedRelu", on_floats(thresholded_relu_op)},
  };
}

}  // namespace intarsia::onnx
