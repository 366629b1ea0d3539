#include "onnx/order.h"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "support/text.h"

namespace intarsia::onnx {
namespace {

/// The position of the node that makes each value, or nothing for an input or an initialiser.
using Producers = std::unordered_map<std::string_view, std::optional<size_t>>;

Producers find_producers(const StoredModel& model) {
  Producers producers;
  const auto define = [&](const std::string& name, std::optional<size_t> node) {
    if (!producers.emplace(name, node).second)
      fail<InvalidInput>("the value {} is defined twice", quote(name));
  };
  for (const auto& [name, tensor] : model.initializers) define(name, std::nullopt);
  for (const StoredInput& input : model.inputs) define(input.name, std::nullopt);
  for (size_t node = 0; node < model.nodes.size(); ++node) {
    for (const std::string& name : model.nodes[node].outputs) {
      if (!name.empty()) define(name, node);
    }
  }
  return producers;
}

}  // namespace

std::vector<const StoredNode*> order_nodes(const StoredModel& model) {
  const Producers producers = find_producers(model);
  for (const std::string& name : model.outputs) {
    check<InvalidInput>(producers.contains(name), "nothing defines the output {}", quote(name));
  }

  const std::vector<StoredNode>& nodes = model.nodes;
  std::vector<std::vector<size_t>> users(nodes.size());
  std::vector<int> awaited(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t node = 0; node < nodes.size(); ++node) {
    for (const std::string& name : nodes[node].inputs) {
      if (name.empty()) continue;
      if (!producers.contains(name)) {
        fail<InvalidInput>("{}: nothing defines its input {}", nodes[node].description(), quote(name));
      }
      if (const auto producer = producers.at(name)) {
        users[*producer].push_back(node);
        ++awaited[node];
      }
    }
    if (awaited[node] == 0) ready.push(node);
  }

  std::vector<const StoredNode*> order;
  while (!ready.empty()) {
    const size_t node = ready.top();
    ready.pop();
    order.push_back(&nodes[node]);
    for (const size_t user : users[node]) {
      if (--awaited[user] == 0) ready.push(user);
    }
  }
  if (order.size() < nodes.size()) {
    const auto stuck = std::ranges::find_if(awaited, [](int count) { return count > 0; });
    fail<InvalidInput>("{} depends on a cycle of nodes", nodes[stuck - awaited.begin()].description());
  }
  return order;
}

std::vector<const StoredNode*> needed_nodes(const std::vector<const StoredNode*>& ordered,
                                            const std::vector<std::string>& outputs) {
  std::unordered_set<std::string_view> wanted(outputs.begin(), outputs.end());
  const auto is_wanted = [&](const std::string& name) { return !name.empty() && wanted.contains(name); };
  std::vector<const StoredNode*> needed;
  for (size_t i = ordered.size(); i-- > 0;) {
    const StoredNode& node = *ordered[i];
    if (std::ranges::none_of(node.outputs, is_wanted)) continue;
    wanted.insert(node.inputs.begin(), node.inputs.end());
    needed.push_back(&node);
  }
  return {needed.rbegin(), needed.rend()};
}

}  // namespace intarsia::onnx
