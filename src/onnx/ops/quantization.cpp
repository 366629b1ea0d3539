// Conversions between real numbers and the integers that stand for them, by a scale and a zero point.

#include "onnx/ops/quantization.h"

#include "graph/library/bit_fields.h"
#include "graph/library/quantize.h"
#include "graph/library/reduce.h"
#include "graph/library/resample.h"
#include "graph/library/reshape.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {

Array Quantization::to_real(const Array& x) const { return dequantize(x, scale, zero); }
Array Quantization::to_integer(const Array& x) const {
  return quantize(cast(x, scale.element()), scale, zero);
}

void check_quantized_type(ElementType type, int most_bits) {
  const ElementInfo& stored = info(type);
  check<InvalidInput>(
      stored.kind != ElementKind::Bool && stored.kind != ElementKind::Float && stored.bits <= most_bits,
      "{} is not a quantised type", stored.name);
}

Array zero_point(const Node& node, const std::optional<Array>& given, ElementType type) {
  if (!given) return {node.builder(), node.builder().scalar(type, 0.0)};
  check<InvalidInput>(given->element() == type, "the zero point is {}, and the data {}",
                      info(given->element()).name, info(type).name);
  return *given;
}

Array per_tensor(const Array& parameter) {
  parameter.builder().equate(product(parameter.shape()), 1, "the scale and the zero point need one element");
  return reshape(parameter, {});
}

Array per_axis(const Array& parameter, const Array& x, int64_t axis) {
  if (product(parameter.shape()) == 1) return per_tensor(parameter);
  check<InvalidInput>(parameter.rank() == 1, "the scale and the zero point need 1 axes, not {}",
                      parameter.rank());
  const int along = Array::resolve_axis(axis, x.rank());
  return unsqueeze(broadcast_to(parameter, {x.size(along)}), graph::axis_range(1, x.rank() - along));
}

Array per_block(const Array& parameter, const Array& x, int64_t axis, int64_t block) {
  if (parameter.rank() == 0) return parameter;
  check<InvalidInput>(parameter.rank() == x.rank(), "the scale and the zero point need {} axes, not {}",
                      x.rank(), parameter.rank());
  x.builder().equate(parameter.size(axis), ceil_div(x.size(axis), block),
                     "the scale and the zero point need an element for each block");
  return broadcast_to(resample(parameter, axis, x.size(axis), [&](const Expr& i) { return i / block; }),
                      x.shape());
}

Array plus_bias(const Array& y, const std::optional<Array>& bias) {
  return bias ? y + broadcast_to(*bias, {y.size(-1)}) : y;
}

Array pack_narrow(const Node& node, const Array& x, const NarrowType& type, int axis) {
  return node.constant(
      graph::pack_fields(x.value()->get<Tensor>(), axis, type.bits, -static_cast<int>(type.least())));
}

Array unsigned_zero(const Array& zero, const NarrowType& type) {
  return cast(zero + -type.least(), ElementType::U8);
}

Quantization fit_quantization(const Array& x) {
  const Axes all = graph::axis_range(0, x.rank());
  const Array least = minimum(reduce(Scalar::Min, x, all, graph::KeepAxes::No), 0.0);
  const Array most = maximum(reduce(Scalar::Max, x, all, graph::KeepAxes::No), 0.0);
  const Array step = (most - least) / static_cast<double>(UINT8_MAX);
  const Array scale = where(equal(step, 0.0), 1.0, step);
  return {scale, quantize(-least, scale, x.with(x.builder().scalar(ElementType::U8, 0.0)))};
}

namespace {

/// Which elements share a scale.
struct Granularity {
  explicit Granularity(Node& node) : axis(node.integer("axis", 1)), block(node.integer("block_size", 0)) {
    check<InvalidInput>(block >= 0, "the block size {} is negative", block);
  }

  Quantization spread(const Array& scale, const Array& zero, const Array& x) const {
    const auto each = [&](const Array& parameter) {
      return block == 0 ? per_axis(parameter, x, axis) : per_block(parameter, x, axis, block);
    };
    return {each(scale), each(zero)};
  }

  /// The axis of the weights `x` that a product most likely sums over. Blocks lie along it, and a scale for
  /// each slice lies across it.
  int summed_axis(const Array& x) const {
    if (block > 0) return Array::resolve_axis(axis, x.rank());
    return x.rank() > 1 && (axis == 0 || axis == -x.rank()) ? 1 : 0;
  }

  int64_t axis, block;
};

/// The float type that an attribute asks for, or else that of the scale.
ElementType real_type(Node& node, std::string_view attribute, const Array& scale) {
  const int64_t requested = node.integer(attribute, 0);
  const ElementType type = requested == 0 ? scale.element() : element_type(requested);
  check<InvalidInput>(is_float(type), "{} cannot be {}", quote(attribute), info(type).name);
  return type;
}

Array quantize_linear_op(Node& node) {
  node.ignore("saturate");  // It concerns only floats of 8 bits.
  const Array x = node.input(0);
  const Array scale = node.float_input(1);
  const std::optional<Array> zero = node.find_narrow_input(2);
  std::optional<NarrowType> narrow = zero ? node.narrow_type(*zero) : std::nullopt;
  ElementType type = zero ? zero->element() : ElementType::U8;
  if (const int64_t requested = node.integer("output_dtype", 0)) {
    narrow = find_narrow_type(requested);
    type = narrow ? narrow->holder : element_type(requested);
  }
  check_quantized_type(type);
  const Array divisor = cast(scale, real_type(node, "precision", scale));
  Array y = Granularity(node).spread(divisor, zero_point(node, zero, type), x).to_integer(x);
  if (!narrow) return y;
  return node.mark_narrow(minimum(maximum(y, narrow->least()), narrow->most()), *narrow);
}

Array dequantize_linear_op(Node& node) {
  Array x = Node::required(node.find_narrow_input(0), "x");
  check_quantized_type(x.element(), 32);
  const Array scale = node.float_input(1);
  Array zero = zero_point(node, node.find_narrow_input(2), x.element());
  const Granularity granularity(node);

  const std::optional<NarrowType> narrow = node.narrow_type(x);
  if (narrow && x.rank() > 0 && x.value()->is(graph::kConstant)) {
    const int axis = granularity.summed_axis(x);
    x = unpack_fields(pack_narrow(node, x, *narrow, axis), axis, narrow->bits, x.size(axis));
    zero = unsigned_zero(zero, *narrow);
  }
  return granularity.spread(cast(scale, real_type(node, "output_dtype", scale)), zero, x).to_real(x);
}

Results dynamic_quantize_linear_op(Node& node) {
  const Array x = node.float_input(0);
  const Quantization fitted = fit_quantization(x);
  return Arrays{fitted.to_integer(x), fitted.scale, fitted.zero};
}

}  // namespace

OpRows quantization_ops() {
  return {
      {"DequantizeLinear", dequantize_linear_op},
      {"DynamicQuantizeLinear", dynamic_quantize_linear_op},
      {"QuantizeLinear", quantize_linear_op},
      {"com.microsoft.DequantizeLinear", dequantize_linear_op},
      {"com.microsoft.QuantizeLinear", quantize_linear_op},
  };
}

}  // namespace intarsia::onnx
