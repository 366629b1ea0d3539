// Arithmetic, comparisons, logic and casts.

#include <limits>

#include "graph/library/math.h"
#include "graph/library/views.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

template <Scalar function>
Array unary(Node& node) {
  return graph::elementwise(function, {node.input(0)});
}

template <Scalar function>
Array on_floats(Node& node) {
  return graph::elementwise(function, {node.float_input(0)});
}

template <Scalar function>
Array binary(Node& node) {
  return graph::elementwise(function, {node.input(0), node.input(1)});
}

template <Scalar function>
Array swapped(Node& node) {
  return graph::elementwise(function, {node.input(1), node.input(0)});
}

template <Scalar function>
Array variadic(Node& node) {
  const Arrays inputs = node.inputs();
  Array total = inputs[0];
  for (const Array& x : std::span(inputs).subspan(1)) total = graph::elementwise(function, {total, x});
  return total;
}

Array invert(Node& node) { return ~node.input(0); }

Array mean_op(Node& node) { return variadic<Scalar::Add>(node) / static_cast<double>(node.inputs().size()); }

Array mod_op(Node& node) {
  const auto remainder = node.flag("fmod") ? graph::truncated_remainder : graph::floored_remainder;
  return remainder(node.input(0), node.input(1));
}

Array pow_op(Node& node) {
  const Array x = node.input(0);
  const Array exponent = node.input(1);
  const std::optional<double> number = node.find_number(1);
  return number ? broadcast_with(power(x, *number), exponent.shape()) : power(x, cast(exponent, x.element()));
}

Array is_inf_op(Node& node) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Array x = node.float_input(0);
  const bool negative = node.flag("detect_negative", true);
  const bool positive = node.flag("detect_positive", true);
  if (negative && positive) return equal(abs(x), kInfinity);
  return positive ? equal(x, kInfinity) : negative ? equal(x, -kInfinity) : less(kInfinity, x);
}

Array convert(Node& node, ElementType type) {
  // These two concern only the 8-bit floats.
  node.ignore("saturate");
  node.ignore("round_mode");
  return cast(node.input(0), type);
}

}  // namespace

OpRows elementwise_ops() {
  return {
      {"Abs", unary<Scalar::Abs>},
      {"Add", binary<Scalar::Add>},
      {"And", binary<Scalar::And>},
      {"BitwiseAnd", binary<Scalar::And>},
      {"BitwiseNot", invert},
      {"BitwiseOr", binary<Scalar::Or>},
      {"BitwiseXor", binary<Scalar::Xor>},
      {"Cast", [](Node& node) { return convert(node, element_type(node.get<int64_t>("to"))); }},
      {"CastLike", [](Node& node) { return convert(node, node.input(1).element()); }},
      {"Ceil", on_floats<Scalar::Ceil>},
      {"Cos", on_floats<Scalar::Cos>},
      {"Div", binary<Scalar::Divide>},
      {"Equal", binary<Scalar::Equal>},
      {"Erf", on_floats<Scalar::Erf>},
      {"Exp", on_floats<Scalar::Exp>},
      {"Floor", on_floats<Scalar::Floor>},
      {"Greater", swapped<Scalar::Less>},
      {"GreaterOrEqual", swapped<Scalar::LessEqual>},
      {"IsInf", is_inf_op},
      {"IsNaN", [](Node& node) { return is_nan(node.input(0)); }},
      {"Less", binary<Scalar::Less>},
      {"LessOrEqual", binary<Scalar::LessEqual>},
      {"Log", on_floats<Scalar::Log>},
      {"Max", variadic<Scalar::Max>},
      {"Mean", mean_op},
      {"Min", variadic<Scalar::Min>},
      {"Mod", mod_op},
      {"Mul", binary<Scalar::Multiply>},
      {"Neg", unary<Scalar::Negate>},
      {"Not", invert},
      {"Or", binary<Scalar::Or>},
      {"Pow", pow_op},
      {"Reciprocal", [](Node& node) { return 1.0 / node.float_input(0); }},
      {"Round", on_floats<Scalar::Round>},
      {"Sign", [](Node& node) { return sign(node.input(0)); }},
      {"Sin", on_floats<Scalar::Sin>},
      {"Sqrt", on_floats<Scalar::Sqrt>},
      {"Sub", binary<Scalar::Subtract>},
      {"Sum", variadic<Scalar::Add>},
      {"Tanh", on_floats<Scalar::Tanh>},
      {"Where", [](Node& node) { return where(node.input(0), node.input(1), node.input(2)); }},
      {"Xor", binary<Scalar::Xor>},
  };
}

}  // namespace intarsia::onnx
