#include "graph/library/window.h"

#include "graph/library/reshape.h"
#include "support/error.h"

namespace intarsia::graph {
namespace {

using AxisSpan = std::span<const Variable>;

constexpr int kFirstSpatialAxis = 2;

void check_steps(const WindowAxis& axis) {
  check<InvalidInput>(axis.stride > 0 && axis.dilation > 0, "strides and dilations must be positive");
}

Expr count_windows(Builder& builder, const WindowAxis& axis, const Expr& size) {
  const auto& [before, after] = axis.padding;
  check_steps(axis);
  builder.require(axis.taps - 1, "a window must have a tap", {axis.taps});
  builder.require(min(before, after), "padding must not be negative", {before, after});
  const Expr room = before + size + after - axis.span();
  const Expr count = axis.may_overhang
                         ? min(ceil_div(room, axis.stride) + 1, ceil_div(before + size, axis.stride))
                         : room / axis.stride + 1;
  builder.require(count - 1, "a window must fit in its padded input", {axis.span(), before + size + after});
  return count;
}

/// A window laid over the spatial axes of a tensor.
class Sweep {
 public:
  Sweep(const Array& x, const Window& window) : window_(window) {
    check<InvalidInput>(x.rank() == kFirstSpatialAxis + window.size(),
                        "a window of {} axes needs an input of {}, not {}", window.size(),
                        kFirstSpatialAxis + window.size(), x.rank());
    sizes_.assign(x.shape().begin() + kFirstSpatialAxis, x.shape().end());
    for (size_t i = 0; i < window.size(); ++i)
      counts_.push_back(count_windows(x.builder(), window[i], sizes_[i]));
  }

  /// A map from (outer..., spatial..., inner..., taps...) to the input's spatial axes. It is defined inside
  /// the input, or inside the padded input.
  IndexMap map(const Exprs& outer, const Exprs& inner, CountPadding with_padding = CountPadding::No) const {
    Exprs box = outer;
    box.append_range(counts_);
    box.append_range(inner);
    for (const WindowAxis& axis : window_) box.push_back(axis.taps);

    IndexMap map{index::make_axes(box), {}, {}};
    const AxisSpan outputs = AxisSpan(map.domain).subspan(outer.size());
    const AxisSpan taps = AxisSpan(map.domain).last(window_.size());
    for (size_t i = 0; i < window_.size(); ++i) {
      const WindowAxis& axis = window_[i];
      const Expr position = outputs[i] * axis.stride + taps[i] * axis.dilation - axis.padding.before;
      const Padding margin = with_padding == CountPadding::Yes ? axis.padding : Padding{};
      map.results.push_back(position);
      map.defined.require(position + margin.before);
      // The count of windows keeps them inside the padded input, even where no proof of that would be found.
      if (axis.may_overhang || margin.after != axis.padding.after) {
        map.defined.require(sizes_[i] + margin.after - 1 - position);
      }
    }
    return map;
  }

 private:
  Window window_;
  Exprs sizes_, counts_;
};

Array pool(Scalar function, const Array& x, const Sweep& sweep) {
  IndexMap map = sweep.map({x.size(0), x.size(1)}, {});
  map.results.insert(map.results.begin(), {map.domain[0], map.domain[1]});
  return x.with(x.builder().reduce(function, x.rank(), {x.value(), std::move(map)}));
}

void check_weights(const Array& x, const Array& weights, const Window& window, int64_t groups) {
  check<InvalidInput>(weights.rank() == x.rank(), "the input has {} axes and the weights {}", x.rank(),
                      weights.rank());
  check<InvalidInput>(groups > 0, "the number of groups is {}", groups);
  for (int axis = kFirstSpatialAxis; axis < x.rank(); ++axis) {
    x.builder().equate(window[axis - kFirstSpatialAxis].taps, weights.size(axis),
                       "the weights must fill the window");
  }
}

/// A transposed convolution before it is cut. Each spatial axis is two: whole strides, and the phase in one.
Array convolve_by_phase(const Array& x, const Array& weights, const Window& window, int64_t groups) {
  const Expr inputs_per_group = x.size(1) / groups;
  const Expr& outputs_per_group = weights.size(1);
  Exprs box{x.size(0), outputs_per_group * groups};
  Exprs summed{inputs_per_group};
  for (size_t i = 0; i < window.size(); ++i) {
    summed.push_back(ceil_div(window[i].span(), window[i].stride));
    box.insert(box.end(), {x.shape()[kFirstSpatialAxis + i] + summed.back() - 1, window[i].stride});
  }
  const int rank = static_cast<int>(box.size());
  box.append_range(summed);

  const Variables axes = index::make_axes(box);
  const Expr channel = axes[1] / outputs_per_group * inputs_per_group + axes[rank];
  IndexMap input{axes, {axes[0], channel}, {}};
  IndexMap tap{axes, {channel, axes[1] % outputs_per_group}, {}};
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    const Variable& strides_back = axes[rank + 1 + i];
    input.results.push_back(axes[kFirstSpatialAxis + 2 * i] - strides_back);
    input.defined.require(ir::Predicate::within(input.results.back(), x.shape()[kFirstSpatialAxis + i]));
    const Expr offset = strides_back * axis.stride + axes[kFirstSpatialAxis + 2 * i + 1];
    tap.results.push_back(offset / axis.dilation);
    tap.defined.require({axis.span() - 1 - offset, -(offset % axis.dilation)});
  }
  return x.with(x.builder().contract(rank, {x.value(), std::move(input)}, {weights.value(), std::move(tap)}));
}

}  // namespace

Expr same_padding(const WindowAxis& axis, const Expr& size) {
  check_steps(axis);
  return max(axis.covered_by(ceil_div(size, axis.stride)) - size, 0);
}

Array convolve(const Array& x, const Array& weights, const Window& window, int64_t groups) {
  const Sweep sweep(x, window);
  check_weights(x, weights, window, groups);
  Builder& builder = x.builder();
  const Expr& outputs = weights.size(0);
  const Expr& inputs_per_group = weights.size(1);
  builder.equate(x.size(1), inputs_per_group * groups,
                 "the input must have the channels that the weights take");
  builder.require(-(outputs % groups), "the groups must divide the output channels", {groups, outputs});

  IndexMap input = sweep.map({x.size(0), outputs}, {inputs_per_group});
  const Variables axes = input.domain;
  const Variable& o = axes[1];
  const Variable& c = axes[x.rank()];
  input.results.insert(input.results.begin(), {axes[0], o / (outputs / groups) * inputs_per_group + c});
  Exprs tap = index::to_exprs(AxisSpan(axes).subspan(x.rank()));
  tap.insert(tap.begin(), o);
  return x.with(
      builder.contract(x.rank(), {x.value(), std::move(input)}, {weights.value(), IndexMap{axes, tap, {}}}));
}

Array convolve_transposed(const Array& x, const Array& weights, const Window& window, int64_t groups) {
  check_weights(x, weights, window, groups);
  Builder& builder = x.builder();
  builder.equate(x.size(1), weights.size(0), "the input must have the channels that the weights take");
  builder.require(-(x.size(1) % groups), "the groups must divide the input channels", {groups, x.size(1)});
  builder.require(weights.size(1) - 1, "a group must have an output channel", {weights.size(1)});
  for (const WindowAxis& axis : window) {
    check_steps(axis);
    builder.require(axis.taps - 1, "a window must have a tap", {axis.taps});
  }

  const Array phases = convolve_by_phase(x, weights, window, groups);
  Exprs shape{phases.size(0), phases.size(1)};
  std::vector<Padding> cuts(kFirstSpatialAxis);
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    shape.push_back(phases.shape()[kFirstSpatialAxis + 2 * i] * axis.stride);
    const Expr surplus = shape.back() - axis.covered_by(x.shape()[kFirstSpatialAxis + i]);
    cuts.push_back({-axis.padding.before, -axis.padding.after - surplus});
  }
  return pad(reshape(phases, shape), cuts, x.scalar(0));
}

Array max_pool(const Array& x, const Window& window) { return pool(Scalar::Max, x, Sweep(x, window)); }

Array average_pool(const Array& x, const Window& window, CountPadding count_padding) {
  const Sweep sweep(x, window);
  const Array total = pool(Scalar::Add, x, sweep);
  IndexMap counted = sweep.map({}, {}, count_padding);
  if (counted.defined.always()) {
    return total / x.scalar_size(product(extents(AxisSpan(counted.domain).last(window.size()))));
  }
  counted.results.clear();
  return total / x.with(x.builder().reduce(Scalar::Add, std::ssize(window),
                                           {x.scalar(1).value(), std::move(counted)}));
}

}  // namespace intarsia::graph
