// Resizing. Coordinates are exact fractions, so a tie is always seen as one.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/library/resample.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

using graph::Fraction;

/// What becomes of one axis.
struct Resizing {
  Expr from, to;
  Fraction scale;
};

/// The exact value of a float32.
Fraction to_fraction(double scale) {
  constexpr double kLargest = 1 << 16;
  check<InvalidInput>(scale > 0, "the scale {} is not positive", scale);
  check<Unsupported>(scale <= kLargest && scale >= 1 / kLargest, "the scale {} is not supported", scale);
  constexpr int64_t kDenominator = int64_t{1} << 40;  // Covers the last of the 24 bits of the least scale.
  const int64_t numerator = std::llround(scale * kDenominator);
  const int64_t common = std::gcd(numerator, kDenominator);
  return {numerator / common, kDenominator / common};
}

/// Gives all the axes the least or the greatest of their scales.
void keep_aspect_ratio(std::vector<Resizing>& axes, const std::string& policy) {
  if (policy == "stretch" || axes.empty()) return;
  check<InvalidInput>(policy == "not_larger" || policy == "not_smaller", "there is no policy {}",
                      quote(policy));
  for (const Resizing& axis : axes) {
    check<Unsupported>(axis.from.is_constant() && axis.to.is_constant(),
                       "keeping the aspect ratio of free sizes is not supported");
  }
  const auto [least, greatest] = std::ranges::minmax(axes, [](const Resizing& a, const Resizing& b) {
    return constant_value(a.to * b.from) < constant_value(b.to * a.from);
  });
  const Fraction scale = (policy == "not_larger" ? least : greatest).scale;
  for (Resizing& axis : axes)
    axis = {axis.from, (2 * axis.from * scale.numerator + scale.denominator) / (2 * scale.denominator),
            scale};
}

std::vector<Resizing> read_resizings(Node& node, const Axes& axes) {
  // Before opset 13 the scales cannot be left out, and are empty instead.
  const Reals scales = node.find_input(2) ? node.numbers(2) : Reals();
  const Exprs sizes = node.find_sizes(3).value_or(Exprs());
  check<InvalidInput>((scales.empty() || sizes.empty()) && scales.size() + sizes.size() == axes.size(),
                      "{} axes need as many scales or sizes, but got {} and {}", axes.size(), scales.size(),
                      sizes.size());
  std::vector<Resizing> resizings;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Expr from = node.input(0).size(axes[i]);
    if (sizes.empty()) {
      const Fraction scale = to_fraction(scales[i]);
      resizings.push_back({from, from * scale.numerator / scale.denominator, scale});
    } else {
      node.builder().require(max(from - 1, -sizes[i]), "an empty axis cannot grow", {sizes[i]});
      resizings.push_back({from, sizes[i], {max(sizes[i], 1), max(from, 1)}});
    }
  }
  const std::string policy = node.text("keep_aspect_ratio_policy", "stretch");
  if (!sizes.empty()) keep_aspect_ratio(resizings, policy);
  return resizings;
}

/// Where position `i` of the result lies in the input.
Fraction original_coordinate(const std::string& mode, const Resizing& axis, const Expr& i) {
  const auto& [up, down] = axis.scale;
  const Expr centre = (2 * i + 1) * down;
  if (mode == "asymmetric") return {i * down, up};
  if (mode == "align_corners") return {i * (axis.from - 1), max(axis.to - 1, 1)};
  if (mode == "half_pixel") return {centre - up, 2 * up};
  if (mode == "half_pixel_symmetric") return {centre - up + axis.from * up - axis.to * down, 2 * up};
  if (mode == "pytorch_half_pixel") return {select(axis.to - 2, centre - up, 0), 2 * up};
  if (mode == "tf_half_pixel_for_nn") return {centre, 2 * up};
  fail<Unsupported>("the mode {} is not supported", quote(mode));
}

Expr nearest(const std::string& mode, const Fraction& coordinate) {
  const auto& [numerator, denominator] = coordinate;
  if (mode == "floor") return numerator / denominator;
  if (mode == "ceil") return ceil_div(numerator, denominator);
  if (mode == "round_prefer_floor") return ceil_div(2 * numerator - denominator, 2 * denominator);
  check<InvalidInput>(mode == "round_prefer_ceil", "there is no \"nearest_mode\" {}", quote(mode));
  return (2 * numerator + denominator) / (2 * denominator);
}

Array resize_axis(Node& node, const Array& x, int64_t axis, const Resizing& resizing) {
  const std::string mode = node.text("mode", "nearest");
  const std::string transformation = node.text("coordinate_transformation_mode", "half_pixel");
  const auto source = [&](const Expr& i) { return original_coordinate(transformation, resizing, i); };
  source(0);  // Refuses an unknown transformation, even where no axis changes.
  if (resizing.scale.numerator == resizing.scale.denominator)
    return resample(x, axis, resizing.to, std::identity());
  if (mode == "nearest") {
    const std::string rounding = node.text("nearest_mode", "round_prefer_floor");
    return resample(x, axis, resizing.to, [&](const Expr& i) {
      return max(min(nearest(rounding, source(i)), resizing.from - 1), 0);
    });
  }
  check<Unsupported>(is_float(x.element()), "the mode {} is not supported on integers", quote(mode));
  for (const char* name : {"antialias", "exclude_outside"})
    check<Unsupported>(!node.flag(name), "the mode {} is not supported with {}", quote(mode), quote(name));
  if (mode == "linear") return interpolate_linearly(x, axis, resizing.to, source);
  return interpolate_cubically(x, axis, resizing.to, source, node.real("cubic_coeff_a", -0.75));
}

Array resize_op(Node& node) {
  check<Unsupported>(node.opset() >= 11, "the op is supported from opset 11 on, which says how it rounds");
  const std::string mode = node.text("mode", "nearest");
  check<InvalidInput>(mode == "nearest" || mode == "linear" || mode == "cubic", "there is no mode {}",
                      quote(mode));
  // Each of these concerns only some modes.
  for (const char* name :
       {"antialias", "cubic_coeff_a", "exclude_outside", "extrapolation_value", "nearest_mode"})
    node.ignore(name);
  node.find_input(1);

  Array y = node.input(0);
  const Axes axes =
      graph::resolve_axes(node.find<Integers>("axes").value_or(graph::axis_range(0, y.rank())), y.rank());
  const std::vector<Resizing> resizings = read_resizings(node, axes);
  // The innermost axis is the dearest to read out of order, so it goes first, while an image is still small.
  for (size_t i = axes.size(); i-- > 0;) y = resize_axis(node, y, axes[i], resizings[i]);
  return y;
}

}  // namespace

OpRows resize_ops() {
  return {
      {"Resize", resize_op},
  };
}

}  // namespace intarsia::onnx
