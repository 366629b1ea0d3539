#pragma once

#include "onnx/node.h"

/// What the families of quantised ops share.
namespace intarsia::onnx {

/// A scale and a zero point, shaped to broadcast against the tensor that they belong to.
struct Quantization {
  Array scale, zero;

  Array to_real(const Array& x) const;
  Array to_integer(const Array& x) const;
};

/// Throws InvalidInput unless `type` is an integer of at most `most_bits`.
void check_quantized_type(ElementType type, int most_bits = 16);

/// The zero point of integers of a type: the one that is given, or 0.
Array zero_point(const Node& node, const std::optional<Array>& given, ElementType type);

/// A scale or zero point that must have one element, without its axes.
Array per_tensor(const Array& parameter);
/// The scale or zero point of each element of `x`, from one for the tensor or for each slice along an axis.
Array per_axis(const Array& parameter, const Array& x, int64_t axis);
/// The same, from one for the tensor or for each `block` of elements along an axis.
Array per_block(const Array& parameter, const Array& x, int64_t axis, int64_t block);

/// A product, plus a vector with an element for each of its columns.
Array plus_bias(const Array& y, const std::optional<Array>& bias);

/// A constant of a narrow type, as unsigned fields that are packed along an axis.
Array pack_narrow(const Node& node, const Array& x, const NarrowType& type, int axis);
/// The zero point that goes with those fields.
Array unsigned_zero(const Array& zero, const NarrowType& type);

/// The uint8 steps that just span the values of `x` and zero.
Quantization fit_quantization(const Array& x);

}  // namespace intarsia::onnx
