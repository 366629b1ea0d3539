// Ops that move elements and compute none.

#include <algorithm>

#include "graph/library/gather.h"
#include "graph/library/resample.h"
#include "graph/library/reshape.h"
#include "graph/library/views.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

Results dropout_op(Node& node) {
  node.ignore("ratio");
  node.ignore("seed");
  node.find_input(1);  // The ratio again, which like the seed matters only in training.
  check<Unsupported>(!node.find_input(2) || node.number(2) == 0, "training mode is not supported");
  const Array x = node.input(0);
  const Array kept = node.opset() < 10 ? x.scalar(1) : cast(x.scalar(1), ElementType::Bool);
  return Arrays{x, broadcast_to(kept, x.shape())};
}

Array flatten_op(Node& node) {
  const Array x = node.input(0);
  const int64_t given = node.integer("axis", 1);
  const int axis = given == x.rank() ? x.rank() : Array::resolve_axis(given, x.rank());
  const std::span shape(x.shape());
  return reshape(x, {product(shape.first(axis)), product(shape.subspan(axis))});
}

graph::Border border(const std::string& mode) {
  if (mode == "edge") return graph::Border::Edge;
  if (mode == "reflect") return graph::Border::Reflect;
  check<InvalidInput>(mode == "wrap", "there is no mode {}", quote(mode));
  return graph::Border::Wrap;
}

Array pad_op(Node& node) {
  const Array x = node.input(0);
  const std::string mode = node.text("mode", "constant");
  const Exprs pads = Node::required(node.find_sizes({"pads", 1, 11}), "pads");
  const Axes axes =
      graph::resolve_axes(node.find_integers(3).value_or(graph::axis_range(0, x.rank())), x.rank());
  check<InvalidInput>(pads.size() == 2 * axes.size(), "{} axes need {} pads, not {}", axes.size(),
                      2 * axes.size(), pads.size());
  std::vector<graph::Padding> paddings(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) paddings[axes[i]] = {pads[i], pads[axes.size() + i]};
  const Array fill =
      node.opset() < 11 ? x.scalar(node.real("value", 0)) : node.find_input(2).value_or(x.scalar(0));
  return mode == "constant" ? pad(x, paddings, fill) : pad(x, paddings, border(mode));
}

/// Unless it is allowed, a 0 in the shape stands for the input's size on that axis.
void copy_sizes_for_zeros(const Array& x, Exprs& shape) {
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Expr& size = shape[axis];
    if (size == 0) {
      size = x.size(axis);
    } else if (!size.is_constant() && axis < x.rank() && size != x.size(axis)) {
      // A choice between the two sizes would burden every later map, for calls that hardly make sense.
      x.builder().require(max(size - 1, -x.size(axis)), "a free size of 0 cannot stand for another size",
                          {size, x.size(axis)});
    }
  }
}

Array reshape_op(Node& node) {
  const Array x = node.input(0);
  Exprs shape = node.sizes(1);
  if (!node.flag("allowzero")) copy_sizes_for_zeros(x, shape);
  check<InvalidInput>(std::ranges::count(shape, Expr(-1)) <= 1, "the shape has more than one -1");
  if (const auto missing = std::ranges::find(shape, Expr(-1)); missing != shape.end()) {
    *missing = 1;
    *missing = missing_size(x, shape);
  }
  return reshape(x, shape);
}

Array slice_op(Node& node) {
  const Exprs starts = Node::required(node.find_sizes({"starts", 1, 10}), "starts");
  const Exprs ends = Node::required(node.find_sizes({"ends", 2, 10}), "ends");
  const Axes axes = node.find_integers({"axes", 3, 10}).value_or(graph::axis_range(0, std::ssize(starts)));
  const Integers steps = node.find_integers(4).value_or(Integers(starts.size(), 1));
  check<InvalidInput>(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      "the starts, ends, axes and steps differ in length");
  std::vector<graph::Slice> slices;
  for (size_t i = 0; i < starts.size(); ++i) slices.push_back({axes[i], starts[i], ends[i], steps[i]});
  return slice(node.input(0), slices);
}

Exprs even_pieces(Node& node, const Expr& size) {
  const auto count = static_cast<int64_t>(node.output_count());
  check<InvalidInput>(node.integer("num_outputs", count) == count,
                      "\"num_outputs\" is not the number of outputs");
  Exprs sizes(count, ceil_div(size, count));
  if (node.opset() >= 18) sizes.back() = size - sizes[0] * (count - 1);
  return sizes;
}

Results split_op(Node& node) {
  const Array x = node.input(0);
  const int64_t axis = node.integer("axis", 0);
  const std::optional<Exprs> given = node.find_sizes({"split", 1, 13});
  const Exprs sizes = given ? *given : even_pieces(node, x.size(axis));
  check<InvalidInput>(sizes.size() == node.output_count(), "there are {} sizes for {} outputs", sizes.size(),
                      node.output_count());
  return split(x, axis, sizes);
}

Axes unit_axes(const Array& x) {
  Axes axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Expr& size = x.size(axis);
    check<Unsupported>(size.is_constant() || provably_nonnegative(size - 2),
                       "with no axes given, the rank would depend on a free size");
    if (size == 1) axes.push_back(axis);
  }
  return axes;
}

Array squeeze_op(Node& node) {
  const std::optional<Axes> axes = node.find_integers({"axes", 1, 13});
  return squeeze(node.input(0), axes ? *axes : unit_axes(node.input(0)));
}

Array transpose_op(Node& node) {
  const Array x = node.input(0);
  Axes reversed = graph::axis_range(0, x.rank());
  std::ranges::reverse(reversed);
  return transpose(x, node.find<Integers>("perm").value_or(reversed));
}

Array trilu_op(Node& node) {
  const Array x = node.input(0);
  check<InvalidInput>(x.rank() >= 2, "the input needs at least 2 axes, not {}", x.rank());
  const Array column = arange(node.builder(), 0, x.size(-1));
  const Array diagonal = column - unsqueeze(arange(node.builder(), 0, x.size(-2)), {1});
  const Array last = reshape(node.find_input(1).value_or(column.scalar(0)), {});
  return where(node.flag("upper", true) ? less(diagonal, last) : less(last, diagonal), 0.0, x);
}

Array unsqueeze_op(Node& node) {
  return unsqueeze(node.input(0), Node::required(node.find_integers({"axes", 1, 13}), "axes"));
}

}  // namespace

OpRows movement_ops() {
  return {
      {"Concat", [](Node& node) { return concat(node.inputs(), node.get<int64_t>("axis")); }},
      {"Dropout", dropout_op},
      {"Expand", [](Node& node) { return broadcast_with(node.input(0), node.sizes(1)); }},
      {"Flatten", flatten_op},
      {"Gather", [](Node& node) { return take(node.input(0), node.input(1), node.integer("axis", 0)); }},
      {"GatherElements",
       [](Node& node) { return take_along_axis(node.input(0), node.input(1), node.integer("axis", 0)); }},
      {"GatherND",
       [](Node& node) { return take_points(node.input(0), node.input(1), node.integer("batch_dims", 0)); }},
      {"Identity", [](Node& node) { return node.input(0); }},
      {"Pad", pad_op},
      {"Reshape", reshape_op},
      {"Slice", slice_op},
      {"Split", split_op},
      {"Squeeze", squeeze_op},
      {"Tile", [](Node& node) { return tile(node.input(0), node.sizes(1)); }},
      {"Transpose", transpose_op},
      {"Trilu", trilu_op},
      {"Unsqueeze", unsqueeze_op},
  };
}

}  // namespace intarsia::onnx
