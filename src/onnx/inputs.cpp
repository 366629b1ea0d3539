#include "onnx/inputs.h"

#include <algorithm>

#include "graph/library/array.h"
#include "support/text.h"

namespace intarsia::onnx {
namespace {

using Dimensions = std::vector<Dimension>;

std::string show(const Dimension& dimension) {
  if (dimension.size) return std::to_string(*dimension.size);
  return dimension.label.empty() ? "?" : quote(dimension.label);
}

Dimensions fix_sizes(const std::optional<Dimensions>& declared, const std::vector<int64_t>& sizes) {
  const auto fits = [](const Dimension& dimension, int64_t size) {
    return dimension.size.value_or(size) == size;
  };
  if (declared && !std::ranges::equal(*declared, sizes, fits)) {
    fail<InvalidInput>("the shape [{}] does not fit the model's [{}]", join(sizes),
                       join(*declared, ", ", show));
  }
  Dimensions fixed;
  for (const int64_t size : sizes) fixed.push_back({size, {}});
  return fixed;
}

}  // namespace

void check_shape_names(const Shapes& shapes, const std::vector<StoredInput>& inputs) {
  for (const auto& [name, shape] : shapes) {
    if (std::ranges::contains(inputs, name, &StoredInput::name)) continue;
    fail<InvalidInput>("a shape is given for {}, but the model's inputs are: {}", quote(name),
                       join(inputs, ", ", [](const StoredInput& input) { return quote(input.name); }));
  }
}

graph::Type input_type(const StoredInput& input, const Shapes& shapes, graph::Builder& builder) {
  check<Unsupported>(input.data_type.has_value(), "only tensors are supported");
  graph::Type type{element_type(*input.data_type), {}};
  const auto given = shapes.find(input.name);
  const std::optional<Dimensions> shape =
      given == shapes.end() ? input.shape : fix_sizes(input.shape, given->second);
  check<Unsupported>(shape.has_value(), "the model leaves its rank free, so its shape must be given");
  graph::check_rank(shape->size());
  for (const auto& [size, label] : *shape) {
    check<InvalidInput>(!size || (*size >= 0 && *size <= graph::Variable::kLargestSize),
                        "{} is not a possible size", size.value_or(0));
    type.shape.push_back(size ? graph::Expr(*size) : builder.free_size(label));
  }
  return type;
}

graph::Type stored_type(const graph::Type& type, const ir::Layout& layout) {
  for (const auto& [axis, block] : layout.digits()) {
    check<InvalidInput>(block == 0 || type.shape[axis].is_constant(),
                        "its layout cuts axis {} into blocks, which would hide the free size of that axis; "
                        "fix it with shapes",
                        axis);
  }
  return {type.element, layout.stored_shape(type.shape)};
}

}  // namespace intarsia::onnx
