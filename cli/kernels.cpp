#include "cli/kernels.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/error.h"

namespace intarsia::cli {
namespace {

using Json = nlohmann::json;
using Texts = std::vector<std::string>;

Kernel read_kernel(const Json& json) {
  Kernel kernel{json.at("name"), json.at("nodes").get<Texts>(), json.at("flops"), json.at("bytes")};
  for (const std::string& layout : json.at("layouts").get<Texts>())
    kernel.operand_layouts.push_back(layout.empty() ? "scalar" : layout);
  check(!kernel.operand_layouts.empty(), "a kernel of the plan has no result");
  kernel.result_layout = kernel.operand_layouts.back();
  kernel.operand_layouts.pop_back();
  for (const Json& access : json.at("accesses"))
    kernel.accesses.push_back({access.at("buffer"), access.at("kind"), access.at("width")});
  // The plan of a saved program may lack these.
  kernel.sources = json.value("sources", std::vector<size_t>());
  kernel.reasons = json.value("reasons", Texts());
  return kernel;
}

}  // namespace

Plan read_plan(std::string_view json) {
  const Json parsed = Json::parse(json);
  Plan plan{parsed.at("target"), {}, parsed.value("slice_rows", int64_t{0})};
  for (const Json& entry : parsed.at("kernels")) {
    Kernel kernel = read_kernel(entry);
    for (const size_t source : kernel.sources)
      check(source < plan.kernels.size(), "a kernel of the plan reads a later one");
    plan.kernels.push_back(std::move(kernel));
  }
  return plan;
}

std::string summarize(const Plan& plan) {
  const auto copies = std::ranges::count_if(plan.kernels, &Kernel::is_copy);
  return fmt::format("{} kernel{} for {}, of which {} only move{} data.", plan.kernels.size(),
                     plan.kernels.size() == 1 ? "" : "s", plan.target, copies, copies == 1 ? "s" : "");
}

}  // namespace intarsia::cli
