#include "driver/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/text.h"

namespace intarsia::driver {
namespace {

using ir::Expr;
using ir::Value;
using Json = nlohmann::ordered_json;

std::vector<std::string> nodes_of(const plan::Group& group) {
  ir::Op all;
  for (const Value& member : group.members) inherit_origins(all, *member);
  return all.origins;
}

/// The letters by which users know the axes of images, volumes and their filters.
std::string_view axis_names(const ir::Op& tensor) {
  const bool is_filter = tensor.is(ir::kConstant);
  if (tensor.rank() == 4) return is_filter ? "OIHW" : "NCHW";
  if (tensor.rank() == 5) return is_filter ? "OIDHW" : "NCDHW";
  return ir::Layout::kAlphabet;
}

/// Each distinct way in which a kernel reads or writes an argument.
Json describe_accesses(const ir::Function& kernel) {
  const ir::Values buffers = kernel.find(kernel::kBuffer);
  Json accesses = Json::array();
  ir::for_each_op(kernel.body, [&](const Value& op) {
    if (!kernel::is_access(*op) || !kernel::is_argument(*op->operand(0))) return;
    const auto position = std::ranges::find(buffers, op->operand(0)) - buffers.begin();
    Json access{{"buffer", op->is(kernel::kStore) ? "result" : fmt::format("operand{}", position)},
                {"kind", op->def->variants[op->variant.as<size_t>()]},
                {"width", constant_value(product(extents(op->axes)))}};
    if (std::find(accesses.begin(), accesses.end(), access) == accesses.end())
      accesses.push_back(std::move(access));
  });
  return accesses;
}

}  // namespace

Expr count_flops(const plan::Group& group) {
  Expr flops;
  for (const Value& op : group.members) {
    const int per_point =
        op->is(graph::kContract) ? 2 : op->is(graph::kReduce) || op->is(graph::kElementwise);
    if (per_point > 0) flops += product(extents(op->axes)) * per_point;
  }
  return flops;
}

Expr count_bytes(const plan::Group& group) {
  const auto bytes = [](const Value& tensor) {
    return product(tensor->shape()) * byte_size(tensor->element());
  };
  Expr total = bytes(group.root());
  for (const Value& input : group.inputs()) total += bytes(input);
  return total;
}

std::string kernel_name(const plan::Group& group) {
  constexpr size_t kMostParts = 6;
  const auto shown = std::span(group.members).first(std::min(group.members.size(), kMostParts));
  const std::string name = join(shown, "+", [](const Value& op) {
    if (op->def->variants.empty()) return std::string(op->def->name);
    return fmt::format("{}{}", op->is(graph::kReduce) ? "reduce_" : "",
                       describe(op->variant.as<ir::Scalar>()).name);
  });
  return shown.size() < group.members.size() ? name + "+..." : name;
}

std::string describe_nodes(const plan::Group& group) {
  const std::vector<std::string> nodes = nodes_of(group);
  return nodes.empty() ? kernel_name(group)
                       : (nodes.size() > 1 ? "nodes " : "node ") + join(nodes, ", ", quote);
}

std::string describe_plan(const Compilation& compilation) {
  const plan::NominalSizes nominal(compilation.plan.graph);
  std::vector<Json> accesses;
  for (const ir::Function& kernel : compilation.kernels) accesses.push_back(describe_accesses(kernel));
  Json kernels = Json::array();
  for (const Compilation::Step& step : compilation.steps) {
    const plan::Group& group = compilation.plan.groups[kernels.size()];
    Json layouts = Json::array();
    for (const auto& [tensor, layout] : step.arguments)
      layouts.push_back(layout.to_string(axis_names(*tensor)));
    kernels.push_back({{"name", fmt::format("{}:{}", kernels.size(), kernel_name(group))},
                       {"nodes", nodes_of(group)},
                       {"flops", nominal(count_flops(group))},
                       {"bytes", nominal(count_bytes(group))},
                       {"layouts", layouts},
                       {"accesses", accesses[step.kernel]}});
  }
  // A model's names need not be UTF-8, and JSON's must.
  return Json{{"target", compilation.cpu.name}, {"kernels", kernels}}.dump(-1, ' ', false,
                                                                           Json::error_handler_t::replace);
}

}  // namespace intarsia::driver
