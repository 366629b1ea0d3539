#include "plan/plan.h"

#include <algorithm>

#include "index/text.h"
#include "ir/text.h"

namespace intarsia::plan {
namespace {

/// Batches are mostly small, but one of 1 would hide the axis. Other free sizes are lengths and image sides.
constexpr int64_t kNominalBatch = 2;
constexpr int64_t kNominalLength = 128;

}  // namespace

Values Group::inputs() const {
  Values found;
  for (const Value& member : members) {
    for (const ir::Operand& operand : member->operands) {
      if (std::ranges::count(members, operand.value) + std::ranges::count(found, operand.value) == 0) {
        found.push_back(operand.value);
      }
    }
  }
  return found;
}

NominalSizes::NominalSizes(const Function& graph) {
  const Values inputs = graph.find(graph::kInput);
  for (const ir::Size& size : graph.sizes) {
    const bool is_batch = std::ranges::any_of(
        inputs, [&](const Value& input) { return input->rank() > 1 && input->shape()[0] == size.symbol; });
    const int64_t value = size.value ? (*this)(*size.value) : is_batch ? kNominalBatch : kNominalLength;
    values_[size.symbol] = value;
  }
}

int64_t NominalSizes::operator()(const Expr& e) const {
  return evaluate(
      e, [&](const Variable& variable) { return values_.contains(variable) ? values_.at(variable) : 0; });
}

std::string to_string(const Plan& plan) {
  const ValueMap<std::string> names = value_names(plan.graph);
  const auto name = [&](const Value& value) { return names.at(value); };
  std::string text = to_string(plan.graph);
  for (const Group& group : plan.groups) {
    text += fmt::format("# kernel {} writes {} as {}", join(group.members, " ", name),
                        name(group.destination), quote(plan.layouts.at(group.destination).to_string()));
    text += group.destination == group.root() ? "\n" : " from [" + join(group.corner) + "]\n";
  }
  return text;
}

}  // namespace intarsia::plan
