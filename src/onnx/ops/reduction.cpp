// Reductions, and the softmax and normalisation ops that are built on them.

#include "graph/library/normalize.h"
#include "graph/library/reduce.h"
#include "graph/library/reshape.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

using graph::axis_range;
using graph::KeepAxes;

constexpr double kDefaultEpsilon = 1e-5F;

using Reducer = Array (*)(const Array& x, const Axes& axes, KeepAxes keep);

KeepAxes keep_axes(Node& node) { return node.flag("keepdims", true) ? KeepAxes::Yes : KeepAxes::No; }

/// A member of the Reduce family. Its axes are an input from the opset `since` on.
auto reduce_op(Reducer reducer, int64_t since = 18) {
  return [=](Node& node) {
    const Array x = node.input(0);
    Axes axes = node.find_integers({"axes", 1, since}).value_or(Axes{});
    if (!node.flag("noop_with_empty_axes") && axes.empty()) axes = axis_range(0, x.rank());
    return reducer(x, axes, keep_axes(node));
  };
}

template <Scalar extreme>
Array position_op(Node& node) {
  const auto tie = node.flag("select_last_index") ? graph::Tie::Last : graph::Tie::First;
  return position_of(extreme, node.input(0), node.integer("axis", 0), tie, keep_axes(node));
}

template <Scalar function>
Array combine(const Array& x, const Axes& axes, KeepAxes keep) {
  return reduce(function, x, axes, keep);
}

/// Gives integers the result that floats have, rounded towards zero.
template <Reducer reducer>
Array through_floats(const Array& x, const Axes& axes, KeepAxes keep) {
  return cast(reducer(is_float(x.element()) ? x : cast(x, ElementType::F64), axes, keep), x.element());
}

Array l1_norm(const Array& x, const Axes& axes, KeepAxes keep) { return sum(abs(x), axes, keep); }
Array sum_square(const Array& x, const Axes& axes, KeepAxes keep) { return sum(x * x, axes, keep); }
Array l2_norm(const Array& x, const Axes& axes, KeepAxes keep) { return sqrt(sum_square(x, axes, keep)); }
Array log_sum(const Array& x, const Axes& axes, KeepAxes keep) { return log(sum(x, axes, keep)); }

Array cumulative_sum_op(Node& node) {
  const Axes axis = Node::required(node.find_integers(1), "axis");
  check<InvalidInput>(axis.size() == 1, "there must be one axis, not {}", axis.size());
  return running_sum(node.input(0), axis[0],
                     {.with_own = !node.flag("exclusive"), .from_end = node.flag("reverse")});
}

Axes axes_from(const Array& x, int64_t first) {
  return axis_range(Array::resolve_axis(first, x.rank()), x.rank());
}

Axes spatial_axes(const Array& x) {
  check<InvalidInput>(x.rank() >= 2, "the input needs a batch and a channel axis");
  return axis_range(2, x.rank());
}

auto global_pool_op(Reducer reducer) {
  return [=](Node& node) { return reducer(node.input(0), spatial_axes(node.input(0)), KeepAxes::Yes); };
}

/// Before opset 13, all the axes from the given one on count as one.
auto softmax_op(Array (*function)(const Array&, const Axes&)) {
  return [=](Node& node) {
    const Array x = node.float_input(0);
    return function(
        x, node.opset() < 13 ? axes_from(x, node.integer("axis", 1)) : Axes{node.integer("axis", -1)});
  };
}

Array batch_normalization_op(Node& node) {
  node.ignore("momentum");
  check<Unsupported>(!node.flag("training_mode"), "training mode is not supported");
  check<Unsupported>(node.flag("spatial", true), "statistics for each position are not supported");
  const Array given = node.float_input(0);
  const Array x = given.rank() == 1 ? unsqueeze(given, {1}) : given;  // A vector has one channel.
  const auto statistic = [&](size_t position) { return cast(node.input(position), x.element()); };
  const Array y = batch_norm(x, {statistic(1), statistic(2), statistic(3), statistic(4)},
                             node.real("epsilon", kDefaultEpsilon));
  return reshape(y, given.shape());
}

Array instance_normalization_op(Node& node) {
  const Array x = node.float_input(0);
  const Array standard = standardize(x, spatial_axes(x), node.real("epsilon", kDefaultEpsilon)).values;
  const Array scaled = standard * per_channel(node.input(1), x);
  return scaled + per_channel(node.input(2), x);
}

Results layer_normalization_op(Node& node) {
  const Array x = node.float_input(0);
  const auto [standard, mean, inverse_deviation] =
      standardize(x, axes_from(x, node.integer("axis", -1)), node.real("epsilon", kDefaultEpsilon));
  Array y = standard * node.input(1);
  if (const auto bias = node.find_input(2)) y = y + *bias;
  const std::optional<int64_t> stash_type = node.find<int64_t>("stash_type");
  const ElementType stashed = stash_type ? element_type(*stash_type) : ElementType::F32;
  return Arrays{y, cast(mean, stashed), cast(inverse_deviation, stashed)};
}

}  // namespace

OpRows reduction_ops() {
  return {
      {"ArgMax", position_op<Scalar::Max>},
      {"ArgMin", position_op<Scalar::Min>},
      {"BatchNormalization", batch_normalization_op},
      {"CumSum", cumulative_sum_op},
      {"GlobalAveragePool", global_pool_op(graph::mean)},
      {"GlobalMaxPool", global_pool_op(combine<Scalar::Max>)},
      {"InstanceNormalization", instance_normalization_op},
      {"LayerNormalization", layer_normalization_op},
      {"LogSoftmax", softmax_op(graph::log_softmax)},
      {"ReduceL1", reduce_op(l1_norm)},
      {"ReduceL2", reduce_op(through_floats<l2_norm>)},
      {"ReduceLogSum", reduce_op(through_floats<log_sum>)},
      {"ReduceLogSumExp", reduce_op(through_floats<graph::log_sum_exp>)},
      {"ReduceMax", reduce_op(combine<Scalar::Max>)},
      {"ReduceMean", reduce_op(graph::mean)},
      {"ReduceMin", reduce_op(combine<Scalar::Min>)},
      {"ReduceProd", reduce_op(combine<Scalar::Multiply>)},
      {"ReduceSum", reduce_op(graph::sum, 13)},
      {"ReduceSumSquare", reduce_op(sum_square)},
      {"Softmax", softmax_op(graph::softmax)},
  };
}

}  // namespace intarsia::onnx
