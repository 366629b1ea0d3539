#include "plan/reasons.h"

#include <algorithm>
#include <set>

#include "plan/copies.h"
#include "support/text.h"

namespace intarsia::plan {
namespace {

using Sentences = std::vector<std::string>;

void explain_fusion(const Group& group, Sentences& sentences) {
  const auto reductions =
      std::ranges::count_if(group.members, [](const Value& op) { return graph::is_reduction(*op); });
  if (reductions > 1)
    sentences.emplace_back("Its reductions run over the same elements, which stay in cache between them.");
  if (reductions > 0 && group.root() != group.anchor) {
    sentences.emplace_back("The ops after the reduction work on its totals while those are in registers.");
  }
  if (group.members.size() > group.points.size()) {
    sentences.emplace_back("Earlier ops are computed where they are read, since nothing else needs them.");
  }
}

std::string why_stored(const Value& root, const Values& users) {
  const auto any = [&](const ir::OpDef& kind) {
    return std::ranges::any_of(users, [&](const Value& user) { return user->is(kind); });
  };
  if (any(graph::kOutput)) return "its result is an output of the model";
  if (any(graph::kConcat)) return "its result goes straight into a concatenation";
  if (any(graph::kPin) || root->is(graph::kPin)) return "the layout of its result is pinned";
  if (std::set(users.begin(), users.end()).size() > 1) return "several ops read its result";
  if (any(graph::kContract) || any(graph::kReduce))
    return "a reduction reads its result, and needs more than one element at a time";
  return "the next op belongs to another kernel, or does not read each element once";
}

}  // namespace

std::vector<Sentences> explain(const Plan& plan) {
  const ValueMap<Values> users = graph::find_users(plan.graph);
  std::vector<Sentences> all;
  for (const Chain& chain : plan.chains) {
    Sentences& sentences = all.emplace_back();
    if (!chain.links.empty()) {
      sentences.push_back(fmt::format(
          "Its {} stages take turns a row at a time, since the tensors between them would not fit the cache.",
          chain.stages.size()));
    }
    const Group& last = chain.stages.back();
    if (!last.conversion.empty()) {
      sentences.push_back("It converts a layout, because " + last.conversion + ".");
      continue;
    }
    explain_fusion(last, sentences);
    if (last.anchor->is(graph::kView) && last.anchor->operands.size() > 1)
      sentences.emplace_back("It writes padding, which no earlier kernel does.");
    const bool is_copy = chain.links.empty() && rearrangement(last);
    sentences.push_back(fmt::format("{}, because {}.", is_copy ? "This copy remains" : "It ends here",
                                    why_stored(last.root(), users.at(last.root()))));
  }
  return all;
}

}  // namespace intarsia::plan
