#include "driver/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "kernel/ops.h"
#include "onnx/axis_names.h"
#include "plan/reasons.h"
#include "support/text.h"

namespace intarsia::driver {
namespace {

using ir::Expr;
using ir::Value;
using Json = nlohmann::ordered_json;

/// A node that only pins an operand counts for the kernel that reads it, unless it is `computed` in some
/// kernel.
std::vector<std::string> nodes_of(const plan::Chain& chain, const std::set<std::string>& computed = {}) {
  ir::Op all;
  for (const plan::Group& group : chain.stages) {
    for (const Value& input : group.inputs()) {
      const bool is_computed = std::ranges::any_of(
          input->origins, [&](const std::string& node) { return computed.contains(node); });
      if (input->is(graph::kPin, graph::Pin::Operand) && !is_computed) inherit_origins(all, *input);
    }
    for (const Value& member : group.members) inherit_origins(all, *member);
  }
  return all.origins;
}

std::set<std::string> computed_nodes(const ir::Function& graph) {
  std::set<std::string> nodes;
  for (const Value& op : graph.body) {
    if (graph::is_reduction(*op)) nodes.insert(op->origins.begin(), op->origins.end());
  }
  return nodes;
}

/// Such as `contract+add+max`.
std::string group_name(const plan::Group& group) {
  constexpr size_t kMostParts = 6;
  if (!group.conversion.empty()) return "convert";
  ir::Values members = group.members;
  if (members.size() > 1) std::erase_if(members, [](const Value& op) { return op->is(graph::kPin); });
  const auto shown = std::span(members).first(std::min(members.size(), kMostParts));
  const std::string name = join(shown, "+", [](const Value& op) {
    if (!op->is(graph::kReduce) && !op->is(graph::kElementwise)) return std::string(op->def->name);
    return fmt::format("{}{}", op->is(graph::kReduce) ? "reduce_" : "",
                       describe(op->variant.as<ir::Scalar>()).name);
  });
  return shown.size() < members.size() ? name + "+..." : name;
}

std::string kernel_name(const plan::Chain& chain) { return join(chain.stages, " > ", group_name); }

/// Each distinct way in which a kernel reads or writes memory.
Json describe_accesses(const ir::Function& kernel) {
  const ir::Values buffers = kernel.find(kernel::kBuffer);
  Json accesses = Json::array();
  ir::for_each_op(kernel.body, [&](const Value& op) {
    if (!kernel::is_access(*op) || op->operand(0)->variant == kernel::Memory::Local) return;
    const Value& buffer = op->operand(0);
    const std::string name =
        buffer->variant == kernel::Memory::Input
            ? fmt::format("operand{}", std::ranges::find(buffers, buffer) - buffers.begin())
        : kernel::is_argument(*buffer) ? "result"
                                       : "scratch";
    Json access{{"buffer", name},
                {"kind", op->def->variants[op->variant.as<size_t>()]},
                {"width", constant_value(product(extents(op->axes)))}};
    if (!std::ranges::contains(accesses.get_ref<Json::array_t&>(), access))
      accesses.push_back(std::move(access));
  });
  return accesses;
}

/// The layout of each argument, in the letters by which users know the axes of images and of filters.
Json describe_layouts(const plan::Chain& chain, const std::vector<plan::Buffer>& arguments) {
  const auto is_filter = [&](const plan::Buffer& buffer) {
    return std::ranges::any_of(chain.stages, [&](const plan::Group& group) {
      const auto second = group.anchor->is(graph::kContract) ? group.anchor->operand(1) : nullptr;
      return second && (second->is(graph::kPin) || second->is(ir::kConstant)) &&
             graph::unpinned(second) == buffer.tensor;
    });
  };
  Json layouts = Json::array();
  for (const plan::Buffer& buffer : arguments) {
    layouts.push_back(buffer.layout.to_string(
        (is_filter(buffer) ? onnx::filter_axis_names : onnx::data_axis_names)(buffer.tensor->rank())));
  }
  return layouts;
}

/// For each kernel, those whose results it reads.
std::vector<std::set<size_t>> find_sources(const plan::Plan& plan) {
  std::vector<std::set<size_t>> sources;
  std::map<plan::Buffer, std::vector<size_t>> writers;
  for (const plan::Chain& chain : plan.chains) {
    std::set<size_t>& own = sources.emplace_back();
    for (const plan::Buffer& input : chain.inputs())
      own.insert(writers[plan.owner(input)].begin(), writers[plan.owner(input)].end());
    writers[plan.owner(chain.destination().buffer)].push_back(sources.size() - 1);
  }
  return sources;
}

}  // namespace

Expr count_flops(const plan::Chain& chain) {
  Expr flops;
  for (const plan::Group& group : chain.stages) {
    for (const Value& op : group.members) {
      const int per_point =
          op->is(graph::kContract) ? 2 : op->is(graph::kReduce) || op->is(graph::kElementwise);
      if (per_point > 0) flops += product(extents(op->axes)) * per_point;
    }
  }
  return flops;
}

Expr count_bytes(const plan::Chain& chain) {
  const auto bytes = [](const Value& tensor) {
    return product(tensor->shape()) * byte_size(tensor->element());
  };
  Expr total = bytes(chain.stages.back().root());
  Value handed;
  for (const plan::Group& group : chain.stages) {
    for (const Value& input : group.inputs()) total += input == handed ? 0 : bytes(input);
    handed = group.root();
  }
  return total;
}

std::string describe_nodes(const plan::Chain& chain) {
  const std::vector<std::string> nodes = nodes_of(chain);
  return nodes.empty() ? kernel_name(chain)
                       : (nodes.size() > 1 ? "nodes " : "node ") + join(nodes, ", ", quote);
}

std::string describe_plan(const Compilation& compilation) {
  const plan::Plan& plan = compilation.plan;
  const plan::NominalSizes nominal(plan.graph);
  const auto sources = find_sources(plan);
  const auto reasons = plan::explain(plan);
  const auto computed = computed_nodes(plan.graph);
  std::vector<Json> accesses;
  for (const ir::Function& kernel : compilation.kernels) accesses.push_back(describe_accesses(kernel));
  const std::optional<plan::Slicing>& slicing = compilation.slicing;
  const int64_t repeats = slicing ? slicing->repeats() : 1;
  Json kernels = Json::array();
  for (size_t i = 0; i < plan.chains.size(); ++i) {
    const plan::Chain& chain = plan.chains[i];
    kernels.push_back({{"name", fmt::format("{}:{}", i, kernel_name(chain))},
                       {"nodes", nodes_of(chain, computed)},
                       {"flops", repeats * nominal(count_flops(chain))},
                       {"bytes", repeats * nominal(count_bytes(chain))},
                       {"layouts", describe_layouts(chain, compilation.steps[i].arguments)},
                       {"accesses", accesses[compilation.steps[i].kernel]},
                       {"sources", sources[i]},
                       {"reasons", reasons[i]}});
  }
  Json described{{"target", compilation.cpu.name}, {"kernels", kernels}};
  if (slicing) described["slice_rows"] = nominal(slicing->rows);
  // A model's names need not be UTF-8, and JSON's must.
  return described.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace intarsia::driver
