#include "onnx/node.h"

#include <algorithm>

namespace intarsia::onnx {

std::optional<NarrowType> Context::narrow_type(const Array& x) const {
  const auto found = narrow.find(x.value());
  return found == narrow.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Array> Node::find_input(size_t position) {
  std::optional<Array> found = find_narrow_input(position);
  if (const auto narrow = found ? narrow_type(*found) : std::nullopt) narrow->refuse();
  return found;
}

Array Node::mark_narrow(const Array& x, const NarrowType& type) {
  context_.narrow.emplace(x.value(), type);
  return x;
}

std::optional<Array> Node::find_narrow_input(size_t position) {
  read_inputs_.insert(position);
  return position < inputs_.size() ? inputs_[position] : std::nullopt;
}

Array Node::input(size_t position) {
  const std::optional<Array> found = find_input(position);
  if (!found) fail<InvalidInput>("input {} is missing", position);
  return *found;
}

Array Node::float_input(size_t position) {
  Array x = input(position);
  check<Unsupported>(is_float(x.element()), "an input of {} is not supported", info(x.element()).name);
  return x;
}

Arrays Node::inputs() {
  Arrays all{input(0)};
  while (all.size() < inputs_.size()) all.push_back(input(all.size()));
  return all;
}

void Node::refuse_unknown(size_t position, std::string_view source) const {
  fail<Unsupported>("its input {} must be known when compiling, but depends on {}",
                    quote(stored_.inputs[position]), source);
}

Exprs Node::sizes(size_t position) {
  const Array x = input(position);
  if (info(x.element()).kind != ElementKind::Signed || x.rank() > 1) {
    fail<InvalidInput>("its input {} must be a list of signed integers", quote(stored_.inputs[position]));
  }
  if (auto sizes = context_.known.sizes(x.value())) return std::move(*sizes);
  // A long list is known only as a tensor.
  const std::optional<Tensor> tensor = context_.known.tensor(x.value());
  if (!tensor) refuse_unknown(position, "the model's data");
  Exprs sizes;
  for (const ir::Number number : ir::to_numbers(*tensor)) sizes.emplace_back(number.integer);
  return sizes;
}

std::optional<Exprs> Node::find_sizes(size_t position) {
  return find_input(position) ? std::optional(sizes(position)) : std::nullopt;
}

std::optional<Integers> Node::find_integers(size_t position) {
  const std::optional<Exprs> found = find_sizes(position);
  if (!found) return std::nullopt;
  if (!std::ranges::all_of(*found, &Expr::is_constant)) refuse_unknown(position, "free sizes");
  return constant_values(*found);
}

std::optional<Exprs> Node::find_sizes(const Moved& argument) {
  if (opset_ >= argument.since) return find_sizes(argument.input);
  const std::optional<Integers> found = find<Integers>(argument.attribute);
  return found ? std::optional(Exprs(found->begin(), found->end())) : std::nullopt;
}

std::optional<Integers> Node::find_integers(const Moved& argument) {
  return opset_ >= argument.since ? find_integers(argument.input) : find<Integers>(argument.attribute);
}

Reals Node::numbers(size_t position) {
  const std::optional<Tensor> tensor = context_.known.tensor(cast(input(position), ElementType::F64).value());
  if (!tensor) refuse_unknown(position, "the model's inputs");
  const std::span<const double> elements = tensor->elements<double>();
  return {elements.begin(), elements.end()};
}

double Node::number(size_t position) {
  if (const std::optional<double> found = find_number(position)) return *found;
  numbers(position);  // Throws if it depends on the data.
  fail<Unsupported>("its input {} must hold one value", quote(stored_.inputs[position]));
}

std::optional<double> Node::find_number(size_t position) {
  if (!context_.known.tensor(input(position).value())) return std::nullopt;
  const Reals elements = numbers(position);
  if (elements.empty() || std::ranges::adjacent_find(elements, std::not_equal_to()) != elements.end())
    return std::nullopt;
  return elements[0];
}

const Attribute* Node::find_attribute(std::string_view name) {
  const auto found = stored_.attributes.find(name);
  if (found == stored_.attributes.end()) return nullptr;
  read_attributes_.insert(found->first);
  return &found->second;
}

void Node::check_all_read() const {
  for (size_t position = 0; position < inputs_.size(); ++position) {
    if (inputs_[position] && !read_inputs_.contains(position)) {
      fail<InvalidInput>("its input {} is one too many in opset {}", quote(stored_.inputs[position]), opset_);
    }
  }
  for (const auto& [name, attribute] : stored_.attributes) {
    if (!read_attributes_.contains(name))
      fail<Unsupported>("the attribute {} is not supported in opset {}", quote(name), opset_);
  }
}

}  // namespace intarsia::onnx
