#include "plan/copies.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace intarsia::plan {
namespace {

/// Whether a user has pinned a node that this group is all there is of.
bool shows_pin(const Group& group) {
  const auto is_asked_for = [](const Value& op) { return op->is(graph::kPin) && !op->origins.empty(); };
  return is_asked_for(group.root()) ||
         (group.inputs()[0]->is(graph::kPin, graph::Pin::Operand) && is_asked_for(group.inputs()[0]));
}

/// Whether a group only shows its input as that is stored, with zeros for the padding.
bool shows_padding(const Group& group) {
  const Op& view = *group.root();
  if (group.members.size() > 1 || !view.is(graph::kView) || view.operands.size() != 2) return false;
  const Op& fill = *view.operand(1);
  const Buffer& source = group.places.at(view.operand(0)).buffer;
  const IndexMap stored = source.layout.inverse(source.tensor->shape());
  return source.tensor == view.operand(0) && view.map(0) == stored && fill.is(graph::kConstant) &&
         std::ranges::all_of(fill.get<Tensor>().bytes(), [](std::byte bits) { return bits == std::byte{0}; });
}

}  // namespace

Group copy_of(const Value& tensor) {
  const Variables axes = index::make_axes(tensor->shape());
  return Group::of(std::make_shared<const Op>(
      Op{&graph::kView, {}, tensor->type, axes, {{tensor, IndexMap::identity(axes)}}}));
}

std::optional<IndexMap> rearrangement(const Group& group) {
  IndexMap map = IndexMap::identity(group.root()->axes);
  for (const Value& member : std::views::reverse(group.members)) {
    if ((!member->is(graph::kView) && !member->is(graph::kPin)) || member->operands.size() > 1)
      return std::nullopt;
    map = map.then(member->map(0));
  }
  return map;
}

bool moves_nothing(const Group& group, const IndexMap& map, const Place& from, const Place& to) {
  const Exprs& source = group.members.front()->operand(0)->shape();
  const Exprs& target = group.root()->shape();
  return from.buffer.tensor->shape() == source && to.buffer.tensor->shape() == target &&
         from.buffer.bytes() == to.buffer.bytes() &&
         from.buffer.layout.offset(source, map.results) ==
             to.buffer.layout.offset(target, index::to_exprs(map.domain));
}

void drop_idle_copies(Plan& plan) {
  std::set<Buffer> ports;
  for (const Value& input : plan.graph.find(graph::kInput)) ports.insert(port_buffer(input));
  for (const Value& output : plan.graph.find(graph::kOutput)) ports.insert(port_buffer(output->operand(0)));

  std::erase_if(plan.chains, [&](const Chain& chain) {
    const Group& group = chain.stages.at(0);
    const Buffer& target = group.destination().buffer;
    const bool is_padded = ports.contains(target) && target.tensor == group.root() && shows_padding(group);
    const auto map = rearrangement(group);
    if ((!map && !is_padded) || shows_pin(group)) return false;
    const Place& from = group.places.at(group.inputs()[0]);
    const Buffer source = plan.owner(from.buffer);
    if (source.tensor->is(graph::kConstant) || (ports.contains(source) && ports.contains(target)) ||
        (map ? !moves_nothing(group, *map, from, group.destination()) : source != from.buffer)) {
      return false;
    }
    if (is_padded) plan.zeroed.insert(target);
    plan.aliases.insert(ports.contains(target) ? std::pair(source, target) : std::pair(target, source));
    return true;
  });
}

}  // namespace intarsia::plan
