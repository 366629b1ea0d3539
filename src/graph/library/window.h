#pragma once

#include "graph/library/views.h"

/// Convolution and pooling, of tensors with the axes (batch, channel, spatial...). Padding is the part of a
/// window where its map is undefined: no padded tensor exists.
namespace intarsia::graph {

/// How a window slides along one spatial axis.
struct WindowAxis {
  Expr taps;
  int64_t stride = 1, dilation = 1;
  Padding padding = {};
  /// Adds a last window that overhangs the padded input, if that reaches further elements and starts before
  /// the input's end.
  bool may_overhang = false;

  /// From the first tap to the last, both included.
  Expr span() const { return (taps - 1) * dilation + 1; }
  /// From the first tap of `count` windows to the last.
  Expr covered_by(const Expr& count) const { return (count - 1) * stride + span(); }
};
using Window = std::vector<WindowAxis>;

/// The total padding with which an axis of `size` gives `ceil(size / stride)` windows.
Expr same_padding(const WindowAxis& axis, const Expr& size);

/// `weights` has the axes (output channel, input channel of the group, taps...). The result is one
/// contraction of `x` and `weights`, in that order, with the axes (n, o, spatial..., c, taps...).
Array convolve(const Array& x, const Array& weights, const Window& window, int64_t groups);

/// The transpose of `convolve`: each element of `x` adds a window to the result, from whose ends the padding
/// is then cut, or to which a negative one adds zeros. `weights` has the axes (input channel, output channel
/// of the group, taps...). Each phase of the stride is a plain convolution, so no product is with a zero.
Array convolve_transposed(const Array& x, const Array& weights, const Window& window, int64_t groups);

Array max_pool(const Array& x, const Window& window);

/// Whether padding counts towards the divisor of an average. What overhangs the padding never does.
enum class CountPadding : bool { No, Yes };
Array average_pool(const Array& x, const Window& window, CountPadding count_padding);

}  // namespace intarsia::graph
