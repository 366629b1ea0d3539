// Integers that stand for real numbers, by a scale and a zero point.

#include "graph/library/resample.h"
#include "graph/library/reshape.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

/// The scale or zero point of each element of `x`, from one for the tensor, for each slice or for each block.
Array spread(const Array& parameter, const Array& x, Node& node) {
  const int64_t given_axis = node.integer("axis", 1);
  const int64_t block = node.integer("block_size", 0);
  check<InvalidInput>(block >= 0, "the block size {} is negative", block);
  if (product(parameter.shape()) == 1 && (block == 0 || parameter.rank() == 0)) return reshape(parameter, {});

  const int axis = Array::resolve_axis(given_axis, x.rank());
  const int rank = block == 0 ? 1 : x.rank();
  check<InvalidInput>(parameter.rank() == rank, "the scale and the zero point need {} axes, not {}", rank,
                      parameter.rank());
  if (block == 0) return broadcast_to(unsqueeze(parameter, graph::axis_range(1, x.rank() - axis)), x.shape());
  node.builder().equate(parameter.size(axis), ceil_div(x.size(axis), block),
                        "the scale and the zero point need an element for each block");
  return broadcast_to(resample(parameter, axis, x.size(axis), [&](const Expr& i) { return i / block; }),
                      x.shape());
}

Array dequantize_linear_op(Node& node) {
  const Array x = node.input(0);
  const ElementInfo& stored = info(x.element());
  check<InvalidInput>(
      stored.kind != ElementKind::Bool && stored.kind != ElementKind::Float && stored.bits <= 32,
      "{} is not a quantised type", stored.name);
  const Array scale = node.float_input(1);
  const int64_t requested = node.integer("output_dtype", 0);
  const ElementType real = requested == 0 ? scale.element() : element_type(requested);
  check<InvalidInput>(is_float(real), "the output cannot be {}", info(real).name);

  // The difference is exact: floats hold every 16-bit integer, and the zero point of a wider type is 0.
  Array y = cast(x, real);
  if (const std::optional<Array> zero = node.find_input(2)) {
    check<InvalidInput>(zero->element() == x.element(), "the zero point is {}, and the data {}",
                        info(zero->element()).name, stored.name);
    y = y - spread(cast(*zero, real), x, node);
  }
  return y * spread(cast(scale, real), x, node);
}

}  // namespace

OpRows quantization_ops() {
  return {
      {"DequantizeLinear", dequantize_linear_op},
  };
}

}  // namespace intarsia::onnx
