#include "driver/verify.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "driver/assemble.h"
#include "driver/report.h"
#include "graph/evaluate.h"
#include "ir/rewriter.h"
#include "plan/pack.h"
#include "runtime/executor.h"
#include "support/text.h"

namespace intarsia::driver {
namespace {

using ir::Number;

/// The precision promise allows this share of an element, plus this share of the largest finite one.
constexpr double kTolerance = 1e-4;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Deviation compare(std::string name, const Tensor& actual, const Tensor& reference) {
  Deviation deviation{std::move(name)};
  const std::vector<Number> got = ir::to_numbers(actual);
  const std::vector<Number> expected = ir::to_numbers(reference);
  const bool is_real = is_float(actual.type());
  double largest = 0;
  for (const Number number : expected) {
    if (is_real && std::isfinite(number.real)) largest = std::max(largest, std::abs(number.real));
  }
  for (size_t i = 0; i < got.size(); ++i) {
    if (!is_real && got[i].integer == expected[i].integer) continue;
    const double a = is_real ? got[i].real : static_cast<double>(got[i].integer);
    const double b = is_real ? expected[i].real : static_cast<double>(expected[i].integer);
    const double rounded = actual.type() == ElementType::F32 ? static_cast<float>(b) : b;
    if (is_real && (a == rounded || (std::isnan(a) && std::isnan(b)))) continue;
    const double error = std::isfinite(a - b) ? std::abs(a - b) : kInfinity;
    // Denormals count as zero.
    const double allowed = kTolerance * (largest + std::abs(b)) + 2 * std::numeric_limits<float>::min();
    deviation.largest_error = std::max(deviation.largest_error, error);
    deviation.share_of_tolerance =
        std::max(deviation.share_of_tolerance, is_real && std::isfinite(error) ? error / allowed : kInfinity);
  }
  return deviation;
}

/// Compares each tensor that the kernels write, once it is complete, with the value in the planned graph.
std::optional<Deviation> find_first_wrong_kernel(const Compilation& compilation,
                                                 const runtime::Executor& executor,
                                                 const std::vector<Tensor>& inputs) {
  const plan::Plan& plan = compilation.plan;
  std::map<plan::Buffer, size_t> last_writers;
  std::set<ir::Value> written;
  for (size_t step = 0; step < plan.chains.size(); ++step) {
    last_writers[plan.chains[step].destination().buffer] = step;
    written.insert(plan.chains[step].destination().buffer.tensor);
  }
  std::map<int64_t, ir::ValueMap<Tensor>> by_slice;
  const auto references_of = [&](const runtime::LaunchEvent& event) -> const ir::ValueMap<Tensor>& {
    const auto [entry, is_new] = by_slice.try_emplace(event.slice);
    if (!is_new) return entry->second;
    graph::evaluate(plan.graph, event.inputs, [&](const ir::Value& op, const Tensor& result) {
      if (written.contains(op)) entry->second[op] = result;
    });
    return entry->second;
  };

  std::optional<Deviation> first;
  executor.run(inputs, [&](const runtime::LaunchEvent& event) {
    const plan::Chain& chain = plan.chains[event.launch];
    const auto& [tensor, layout] = chain.destination().buffer;
    if (first || last_writers.at({tensor, layout}) != event.launch) return;
    const ir::ValueMap<Tensor>& references = references_of(event);
    if (!references.contains(tensor)) return;
    const Tensor& reference = references.at(tensor);
    const ir::Exprs shape(reference.shape().begin(), reference.shape().end());
    const Tensor stored(tensor->element(), constant_values(layout.stored_shape(shape)),
                        {std::shared_ptr<void>(), event.buffers.back()});
    Deviation deviation = compare(fmt::format("kernel {} ({})", event.launch, describe_nodes(chain)),
                                  plan::unpack(stored, layout, reference.shape()), reference);
    if (!deviation.ok()) first = std::move(deviation);
  });
  return first;
}

/// The compiled value of each tensor that the graph quantises.
ir::ValueMap<Tensor> compiled_codes(const ir::Function& graph, const CompileOptions& options,
                                    const std::vector<Tensor>& inputs) {
  const auto constants = graph::find_constants(graph);
  ir::Values quantized;
  ir::Builder builder(graph);
  const ir::Function exposed =
      rewrite(graph, builder, [&](ir::Rewriter& rewriter, const ir::Value& op) -> ir::Value {
        if (op->is(graph::kOutput)) return nullptr;
        ir::Value copy = rewriter.copy(op);
        if (op->is(graph::kElementwise, ir::Scalar::Quantize) && !constants.contains(op)) {
          builder.add(
              {.def = &graph::kOutput, .operands = {{copy}}, .payload = std::to_string(quantized.size())});
          quantized.push_back(op);
        }
        return copy;
      });
  if (quantized.empty()) return {};
  const std::vector<Tensor> codes =
      runtime::Executor(assemble(Compilation(exposed, options)), options.threads).run(inputs);
  return std::views::zip(quantized, codes) | std::ranges::to<ir::ValueMap<Tensor>>();
}

/// A value near a tie may round either way, which later layers would amplify. So each quantised tensor is
/// held to one step, and the reference goes on from the compiled one.
std::vector<Tensor> evaluate_by_layers(const ir::Function& graph, const CompileOptions& options,
                                       const std::vector<Tensor>& inputs, Verdict& verdict) {
  const ir::ValueMap<Tensor> codes = compiled_codes(graph, options, inputs);
  return graph::evaluate(graph, inputs, [&](const ir::Value& op, Tensor& result) {
    if (!codes.contains(op)) return;
    Deviation layer =
        compare("quantised layers, at worst " + join(op->origins, ", ", quote), codes.at(op), result);
    layer.share_of_tolerance = layer.largest_error;
    if (!verdict.worst_layer || layer.largest_error > verdict.worst_layer->largest_error)
      verdict.worst_layer = std::move(layer);
    result = codes.at(op);
  });
}

}  // namespace

Verdict verify(const ir::Function& graph, const CompileOptions& options, const std::vector<Tensor>& inputs) {
  const Compilation compilation(graph, options);
  const runtime::Executor executor(assemble(compilation), options.threads);
  const std::vector<Tensor> outputs = executor.run(inputs);
  Verdict verdict;
  const std::vector<Tensor> references = evaluate_by_layers(graph, options, inputs, verdict);
  for (size_t i = 0; i < outputs.size(); ++i) {
    check(outputs[i].shape() == references[i].shape(), "an output has another shape than the reference");
    verdict.outputs.push_back(compare(executor.program().outputs[i].name, outputs[i], references[i]));
  }
  if (!std::ranges::all_of(verdict.outputs, &Deviation::ok)) {
    verdict.first_wrong_kernel = find_first_wrong_kernel(compilation, executor, inputs);
  }
  return verdict;
}

}  // namespace intarsia::driver
