#pragma once

#include <set>

#include "graph/known.h"
#include "graph/library/array.h"
#include "onnx/model.h"
#include "onnx/tensor_loader.h"
#include "support/text.h"

namespace intarsia::onnx {

using graph::Array;
using graph::Arrays;
using graph::Axes;
using graph::Expr;
using graph::Exprs;
using graph::Scalar;

/// What the nodes of one model share.
struct Context {
  graph::Builder builder;
  graph::KnownValues known;
  TensorLoader tensors;
  /// The values that stand for integers of fewer than 8 bits.
  ir::ValueMap<NarrowType> narrow = {};

  std::optional<NarrowType> narrow_type(const Array& x) const;
};

/// An argument that ONNX has turned from an attribute into an input.
struct Moved {
  std::string_view attribute;
  size_t input;
  int64_t since;  ///< The first opset in which it is an input.
};

/// A node as its op's function sees it. It notes what is read, so that nothing is silently ignored.
class Node {
 public:
  /// `inputs` has an entry for each that the node names, and is empty where it leaves one out.
  Node(const StoredNode& stored, std::vector<std::optional<Array>> inputs, int64_t opset, Context& context)
      : stored_(stored), inputs_(std::move(inputs)), opset_(opset), context_(context) {}

  int64_t opset() const { return opset_; }
  size_t output_count() const { return stored_.outputs.size(); }
  graph::Builder& builder() const { return context_.builder; }
  Array constant(Tensor elements) const { return {builder(), builder().constant(std::move(elements))}; }
  Array constant(const StoredTensor& stored) const { return constant(context_.tensors.load(stored)); }

  std::optional<Array> find_input(size_t position);
  Array input(size_t position);
  /// Throws Unsupported for integers.
  Array float_input(size_t position);
  /// All of them, and at least one.
  Arrays inputs();

  /// As `find_input`, which refuses a narrow type.
  std::optional<Array> find_narrow_input(size_t position);
  std::optional<NarrowType> narrow_type(const Array& x) const { return context_.narrow_type(x); }
  Array mark_narrow(const Array& x, const NarrowType& type);

  /// Calls `translate` on a node that has the attributes of this one, and other inputs.
  template <class Translate>
  auto with_inputs(std::vector<std::optional<Array>> inputs, int64_t opset, const Translate& translate) {
    Node other(stored_, std::move(inputs), opset, context_);
    auto results = translate(other);
    read_attributes_.merge(other.read_attributes_);
    return results;
  }

  /// These read an input that decides a shape or a formula, and throw Unsupported if it depends on the
  /// model's data. Sizes may depend on free sizes; integers and numbers may not.
  Exprs sizes(size_t position);
  std::optional<Exprs> find_sizes(size_t position);
  std::optional<Integers> find_integers(size_t position);
  std::optional<Exprs> find_sizes(const Moved& argument);
  std::optional<Integers> find_integers(const Moved& argument);
  Reals numbers(size_t position);
  /// The one value that all its elements have.
  double number(size_t position);
  /// The same, or nothing if they differ or depend on the data.
  std::optional<double> find_number(size_t position);

  /// `T` is an alternative of Attribute.
  template <class T>
  std::optional<T> find(std::string_view name) {
    const Attribute* attribute = find_attribute(name);
    if (!attribute) return std::nullopt;
    if (!std::holds_alternative<T>(*attribute))
      fail<InvalidInput>("the attribute {} has the wrong type", quote(name));
    return std::get<T>(*attribute);
  }
  template <class T>
  T get(std::string_view name) {
    return required(find<T>(name), name);
  }
  int64_t integer(std::string_view name, int64_t fallback) { return find<int64_t>(name).value_or(fallback); }
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  double real(std::string_view name, double fallback) { return find<double>(name).value_or(fallback); }
  std::string text(std::string_view name, const char* fallback) {
    return find<std::string>(name).value_or(fallback);
  }

  /// Accepts an attribute, of any type, that has no bearing on the result.
  void ignore(std::string_view name) { find_attribute(name); }
  bool has(std::string_view name) const { return stored_.attributes.contains(name); }

  /// Throws if the node has an input or an attribute that nobody read.
  void check_all_read() const;

  template <class T>
  static T required(std::optional<T> argument, std::string_view name) {
    if (!argument) fail<InvalidInput>("{} is missing", quote(name));
    return std::move(*argument);
  }

 private:
  const Attribute* find_attribute(std::string_view name);
  [[noreturn]] void refuse_unknown(size_t position, std::string_view source) const;

  const StoredNode& stored_;
  std::vector<std::optional<Array>> inputs_;
  int64_t opset_;
  Context& context_;
  std::set<size_t> read_inputs_;
  std::set<std::string_view> read_attributes_;
};

}  // namespace intarsia::onnx
