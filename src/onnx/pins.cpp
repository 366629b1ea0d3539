#include "onnx/pins.h"

#include <algorithm>

#include "graph/library/layout.h"
#include "onnx/axis_names.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

using graph::Pin;
using ir::Layout;

/// Far more than any instruction or cache asks for. Padding to larger blocks would only exhaust memory.
constexpr int64_t kMostBlockElements = 4096;
constexpr size_t kLongestLayout = 64;

void check_blocks(const Layout& layout, const std::string& text) {
  int64_t elements = 1;
  for (const Layout::Digit& digit : layout.digits()) {
    elements *= std::clamp<int64_t>(digit.block, 1, kMostBlockElements + 1);
    check<InvalidInput>(elements <= kMostBlockElements,
                        "the blocks of the layout {} hold more than {} elements", quote(text),
                        kMostBlockElements);
  }
}

/// `text` may use any one of `namings`, all of which have a letter for each axis.
Layout parse_layout(const std::string& text, std::vector<std::string_view> namings) {
  check<InvalidInput>(text.size() <= kLongestLayout, "a layout has at most {} characters, not {}",
                      kLongestLayout, text.size());
  for (const std::string_view names : namings) {
    if (!std::ranges::all_of(names, [&](char name) { return std::ranges::count(text, name) == 1; })) continue;
    const Layout layout =
        with_context([&] { return "the layout " + quote(text); }, [&] { return Layout::parse(text, names); });
    check_blocks(layout, text);
    return layout;
  }
  namings.erase(std::ranges::unique(namings).begin(), namings.end());
  fail<InvalidInput>("the layout {} does not fit a tensor of {} axes: it must name each of {} once",
                     quote(text), namings[0].size(), join(namings, " or ", std::identity()));
}

/// A node's second input may be a filter, or more data.
Layout parse_weight_layout(const std::string& text, size_t rank) {
  return parse_layout(text, {filter_axis_names(rank), data_axis_names(rank), plain_axis_names(rank)});
}

NodeInfo describe(const StoredNode& node, const NodePins::Inputs& inputs) {
  NodeInfo info{node.label(), node.op_type, {}, {}};
  for (const auto& [name, attribute] : node.attributes) {
    const auto keep = [&, &key = name]<class T>(const T& value) {
      if constexpr (std::is_constructible_v<NodeInfo::Attribute, T>) info.attributes.emplace(key, value);
    };
    std::visit(keep, attribute);
  }
  for (const std::optional<Array>& input : inputs) {
    std::optional<NodeInfo::Shape>& shape = info.input_shapes.emplace_back();
    if (!input) continue;
    shape = NodeInfo::Shape();
    for (const Expr& size : input->shape()) shape->push_back(size.as_constant());
  }
  return info;
}

LayoutList demanded(const Layouts& layouts, const StoredNode& node, const NodePins::Inputs& inputs) {
  if (const auto* function = std::get_if<LayoutFunction>(&layouts))
    return *function ? (*function)(describe(node, inputs)) : LayoutList();
  const auto& table = std::get<LayoutTable>(layouts);
  const auto found = table.find(node.op_type);
  return found == table.end() ? LayoutList() : found->second;
}

Array pin_as(std::string_view role, Pin kind, const std::optional<Array>& x, const std::string& text,
             Layout (*parse)(const std::string&, size_t)) {
  if (!x) fail<InvalidInput>("the layout {} is given for its {}, but it has none", quote(text), role);
  return with_context([&] { return fmt::format("its {}", role); },
                      [&] { return pin(kind, *x, parse(text, x->rank())); });
}

}  // namespace

Layout parse_data_layout(const std::string& text, size_t rank) {
  return parse_layout(text, {data_axis_names(rank), plain_axis_names(rank)});
}

void check_op_types(const Layouts& layouts, const StoredModel& model) {
  const auto* table = std::get_if<LayoutTable>(&layouts);
  if (!table) return;
  for (const auto& [op_type, list] : *table) {
    // An op of the model that has no row is reported as unsupported, with all its kin.
    if (find_op({.op_type = op_type}) || std::ranges::contains(model.nodes, op_type, &StoredNode::op_type))
      continue;
    fail<InvalidInput>("layouts are given for {}, which is not a known op type", quote(op_type));
  }
}

void check_io_names(const IoLayouts& layouts, const StoredModel& model) {
  std::vector<std::string> names;
  for (const StoredInput& input : model.inputs) names.push_back(input.name);
  names.append_range(model.outputs);
  for (const auto& [name, layout] : layouts) {
    if (std::ranges::contains(names, name)) continue;
    fail<InvalidInput>("a layout is given for {}, but the inputs and outputs are: {}", quote(name),
                       join(names, ", ", quote));
  }
}

NodePins::NodePins(const Layouts& layouts, const StoredNode& node, const Inputs& inputs, size_t weight_input)
    : weight_input_(weight_input) {
  LayoutList list = demanded(layouts, node, inputs);
  check<InvalidInput>(list.size() <= 3, "it takes layouts for its data, weight and output, but got {}",
                      list.size());
  const std::optional<Array> second = inputs.size() > weight_input ? inputs[weight_input] : std::nullopt;
  // A scalar or a vector, such as a bound or a shape, has no axes to order.
  if (list.size() == 2 && (!second || second->rank() < 2)) list.insert(list.begin() + 1, "");
  list.resize(3);
  data_ = list[0];
  weight_ = list[1];
  output_ = list[2];
}

NodePins::Inputs NodePins::pin_inputs(Inputs inputs) const {
  const auto find = [&](size_t i) { return i < inputs.size() ? inputs[i] : std::nullopt; };
  if (!data_.empty()) inputs[0] = pin_as("data", Pin::Operand, find(0), data_, parse_data_layout);
  if (!weight_.empty())
    inputs[weight_input_] = pin_as("weight", Pin::Operand, find(weight_input_), weight_, parse_weight_layout);
  return inputs;
}

Arrays NodePins::pin_results(Arrays results) const {
  if (!output_.empty()) results[0] = pin_as("output", Pin::Result, results.at(0), output_, parse_data_layout);
  return results;
}

}  // namespace intarsia::onnx
