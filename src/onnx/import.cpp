#include "onnx/import.h"

#include <unordered_map>

#include "graph/library/layout.h"
#include "ir/clean.h"
#include "onnx/inputs.h"
#include "onnx/ops/table.h"
#include "onnx/order.h"
#include "onnx/pins.h"

namespace intarsia::onnx {
namespace {

/// Goes on past what is unsupported, so as to report all of it. The results of such a node stay undefined,
/// and of the nodes that depend on them only the op type can be checked.
class Importer {
 public:
  Importer(const StoredModel& model, const ImportOptions& options)
      : model_(model), options_(options), context_{{}, {}, TensorLoader(options.path)} {}

  ImportedModel run() {
    check<InvalidInput>(!model_.outputs.empty(), "the model has no outputs");
    check_shape_names(options_.shapes, model_.inputs);
    check_io_names(options_.io_layouts, model_);
    check_op_types(options_.layouts, model_);
    std::vector<const StoredNode*> nodes = order_nodes(model_);
    // Then the start of a model can be run even if its end is not supported.
    if (!options_.outputs.empty()) nodes = needed_nodes(nodes, model_.outputs);
    for (const StoredInput& input : model_.inputs)
      attempt("input " + quote(input.name), [&] { add_input(input); });
    for (const StoredNode* node : nodes) attempt(node->description(), [&] { add_node(*node); });
    for (const std::string& name : model_.outputs)
      attempt("output " + quote(name), [&] { add_output(name); });
    if (!refusals_.empty()) throw Unsupported(join(refusals_, "\n", std::identity()));
    return {ir::eliminate_dead_code(context_.builder.finish()), context_.tensors.external_files()};
  }

 private:
  /// Runs one step. Its errors name `subject`, and so do those that its requirements raise in a later call.
  void attempt(const std::string& subject, const std::function<void()>& step) {
    std::vector<ir::Requirement>& requirements = context_.builder.function().requirements;
    const size_t earlier = requirements.size();
    try {
      with_context([&] { return subject; }, step);
    } catch (const Unsupported& error) {
      refusals_.emplace_back(error.what());
    }
    for (ir::Requirement& added : std::span(requirements).subspan(earlier))
      added.message.insert(0, subject + ": ");
  }

  /// Loads an initialiser when it is first used.
  std::optional<Array> find_value(const std::string& name) {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    const auto stored = model_.initializers.find(name);
    if (stored == model_.initializers.end()) return std::nullopt;
    const std::optional<NarrowType> narrow = find_narrow_type(stored->second.data_type);
    const auto load = [&] {
      TensorLoader& tensors = context_.tensors;
      return narrow ? tensors.load_narrow(stored->second, *narrow) : tensors.load(stored->second);
    };
    const graph::Value value =
        context_.builder.constant(with_context([&] { return "initialiser " + quote(name); }, load));
    if (narrow) context_.narrow.emplace(value, *narrow);
    return define(name, {context_.builder, value});
  }

  const Array& define(const std::string& name, const Array& value) {
    product(value.shape());  // Throws if the number of elements overflows, while the error can name its node.
    return values_.emplace(name, value).first->second;
  }

  int64_t opset(const StoredNode& node) const {
    if (!node.domain.empty()) return model_.opset.value_or(kNewestOpset);
    check<InvalidInput>(model_.opset.has_value(), "the model names no opset for the default domain");
    return *model_.opset;
  }

  std::optional<ir::Layout> io_layout(const std::string& name, size_t rank) const {
    const auto found = options_.io_layouts.find(name);
    if (found == options_.io_layouts.end()) return std::nullopt;
    return parse_data_layout(found->second, rank);
  }

  void add_input(const StoredInput& input) {
    graph::Builder& builder = context_.builder;
    const graph::Type type = input_type(input, options_.shapes, builder);
    const std::optional<ir::Layout> layout = io_layout(input.name, type.shape.size());
    const Array given(builder, builder.input(input.name, layout ? stored_type(type, *layout) : type));
    define(input.name, layout ? from_stored(given, *layout, type.shape) : given);
  }

  void add_node(const StoredNode& stored) {
    const OpRow* row = find_op(stored);
    if (!row) fail<Unsupported>("the op is not supported");
    check<InvalidInput>(!stored.outputs.empty(), "it has no outputs");

    context_.builder.set_origins({});  // An initialiser belongs to none of its users.
    std::vector<std::optional<Array>> inputs;
    for (const std::string& name : stored.inputs) {
      inputs.push_back(name.empty() ? std::nullopt : find_value(name));
      if (!name.empty() && !inputs.back()) return;
    }

    context_.builder.set_origins({stored.label()});
    const NodePins pins(options_.layouts, stored, inputs, row->weight_input);
    Node node(stored, pins.pin_inputs(std::move(inputs)), opset(stored), context_);
    const Arrays results = pins.pin_results(row->translate(node).arrays);
    node.check_all_read();
    for (size_t i = 0; i < stored.outputs.size(); ++i) {
      if (stored.outputs[i].empty()) continue;
      check<Unsupported>(i < results.size(), "output {} is not supported", i);
      define(stored.outputs[i], results[i]);
    }
  }

  void add_output(const std::string& name) {
    context_.builder.set_origins({});
    const std::optional<Array> result = find_value(name);
    if (!result) return;
    if (const auto narrow = context_.narrow_type(*result)) narrow->refuse();
    const std::optional<ir::Layout> layout = io_layout(name, result->rank());
    context_.builder.output(name, (layout ? to_stored(*result, *layout) : *result).value());
  }

  const StoredModel& model_;
  const ImportOptions& options_;
  Context context_;
  std::unordered_map<std::string, Array> values_;
  std::vector<std::string> refusals_;
};

}  // namespace

ImportedModel import_model(std::span<const std::byte> bytes, const ImportOptions& options) {
  StoredModel model = parse_model(bytes);
  if (!options.outputs.empty()) model.outputs = options.outputs;
  std::set<std::string_view> asked;
  for (const std::string& name : options.outputs)
    check<InvalidInput>(asked.insert(name).second, "the output {} is asked for twice", quote(name));
  const int64_t opset = model.opset.value_or(kNewestOpset);
  check<Unsupported>(opset >= kOldestOpset && opset <= kNewestOpset,
                     "the model has opset {}, and {} to {} are supported", opset, kOldestOpset, kNewestOpset);
  return Importer(model, options).run();
}

Tensor import_tensor(std::span<const std::byte> bytes) {
  return TensorLoader(std::nullopt).load(parse_tensor(bytes));
}

}  // namespace intarsia::onnx
