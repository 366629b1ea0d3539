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
      if (!std::ranges::contains(members, operand.value) && !std::ranges::contains(found, operand.value)) {
        found.push_back(operand.value);
      }
    }
  }
  return found;
}

std::optional<Layout> Group::pinned_layout() const {
  const auto pin = std::ranges::find_if(members, [](const Value& member) { return member->is(graph::kPin); });
  return pin == members.end() ? std::nullopt : std::optional((*pin)->get<Layout>());
}

std::vector<Link> Chain::reaches() const {
  std::vector<Link> result(stages.size());
  for (size_t i = links.size(); i-- > 0;) {
    result[i].step = result[i + 1].step * links[i].step;
    result[i].first = result[i + 1].first * links[i].step + links[i].first;
    result[i].last = result[i + 1].last * links[i].step + links[i].last;
  }
  return result;
}

std::vector<Buffer> Chain::inputs() const {
  std::vector<Buffer> buffers;
  for (size_t i = 0; i < stages.size(); ++i) {
    for (const Value& input : stages[i].inputs()) {
      if (i == 0 || input != stages[i - 1].root()) buffers.push_back(stages[i].places.at(input).buffer);
    }
  }
  return buffers;
}

Buffer Plan::owner(Buffer buffer) const {
  while (aliases.contains(buffer)) buffer = aliases.at(buffer);
  return buffer;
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
  if (e.is_constant()) return e.constant_term();
  return evaluate(
      e, [&](const Variable& variable) { return values_.contains(variable) ? values_.at(variable) : 0; });
}

std::string to_string(const Plan& plan) {
  const ValueMap<std::string> names = value_names(plan.graph);
  const auto name = [&](const Value& value) { return names.at(value); };
  std::string text = to_string(plan.graph);
  const auto place = [&](const Place& at) {
    const bool is_offset = std::ranges::any_of(at.corner, [](const Expr& start) { return start != 0; });
    return fmt::format("{} as {}{}", name(at.buffer.tensor), quote(at.buffer.layout.to_string()),
                       is_offset ? " from [" + join(at.corner) + "]" : "");
  };
  for (const Chain& chain : plan.chains) {
    for (const Group& group : chain.stages) {
      const std::string work = group.conversion.empty()
                                   ? join(group.members, " ", name)
                                   : "converts " + place(group.places.at(group.inputs()[0])) + " and";
      text += fmt::format("# {} {} writes {}\n", &group == &chain.stages.front() ? "kernel" : "  then", work,
                          place(group.destination()));
    }
  }
  return text;
}

}  // namespace intarsia::plan
