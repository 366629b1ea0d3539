#include "graph/library/window.h"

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

}  // namespace

Expr same_padding(const WindowAxis& axis, const Expr& size) {
  check_steps(axis);
  return max((ceil_div(size, axis.stride) - 1) * axis.stride + axis.span() - size, 0);
}

Array convolve(const Array& x, const Array& weights, const Window& window, int64_t groups) {
  const Sweep sweep(x, window);
  check<InvalidInput>(weights.rank() == x.rank(), "the input has {} axes and the weights {}", x.rank(),
                      weights.rank());
  check<InvalidInput>(groups > 0, "the number of groups is {}", groups);
  Builder& builder = x.builder();
  const Expr& outputs = weights.size(0);
  const Expr& inputs_per_group = weights.size(1);
  builder.equate(x.size(1), inputs_per_group * groups,
                 "the input must have the channels that the weights take");
  builder.require(-(outputs % groups), "the groups must divide the output channels", {groups, outputs});
  for (int axis = kFirstSpatialAxis; axis < x.rank(); ++axis) {
    builder.equate(window[axis - kFirstSpatialAxis].taps, weights.size(axis),
                   "the weights must fill the window");
  }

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
