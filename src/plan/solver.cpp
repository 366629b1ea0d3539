#include "plan/solver.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <ranges>
#include <set>

namespace intarsia::plan {
namespace {

using Costs = Solver::Costs;
using Matrix = Solver::Matrix;
using Node = Solver::Node;
using Nodes = std::map<size_t, Node>;
using Options = std::map<size_t, size_t>;

/// The variables that all branches of the exact search may hold between them.
constexpr size_t kSearchBudget = 20'000;

void add_to(Costs& sum, const Costs& costs) { std::ranges::transform(sum, costs, sum.begin(), std::plus()); }

size_t least(const Costs& costs) { return std::ranges::min_element(costs) - costs.begin(); }

void connect(Nodes& nodes, size_t a, size_t b, const Matrix& costs) {
  Node& first = nodes.at(a);
  Node& second = nodes.at(b);
  if (a == b) {
    for (size_t i = 0; i < costs.size(); ++i) first.costs[i] += costs[i][i];
    return;
  }
  Matrix& forward = first.edges.try_emplace(b, first.costs.size(), Costs(second.costs.size())).first->second;
  Matrix& backward =
      second.edges.try_emplace(a, second.costs.size(), Costs(first.costs.size())).first->second;
  for (size_t i = 0; i < forward.size(); ++i) {
    for (size_t j = 0; j < backward.size(); ++j) backward[j][i] = forward[i][j] += costs[i][j];
  }
}

/// A node's costs, with those of its edges at the options of its neighbours.
Costs costs_given(const Node& node, const Options& options) {
  Costs costs = node.costs;
  for (const auto& [neighbour, matrix] : node.edges) {
    for (size_t i = 0; i < costs.size(); ++i) costs[i] += matrix[i][options.at(neighbour)];
  }
  return costs;
}

class Search {
 public:
  Search(Nodes nodes, size_t budget) : nodes_(std::move(nodes)), budget_(budget) {
    for (const auto& entry : nodes_) queue_.insert(rank(entry.first));
  }

  struct Result {
    double cost = 0;
    Options options;
  };

  Result run() && {
    while (!queue_.empty()) {
      const auto [degree, easiest] = *queue_.begin();
      const size_t busiest = queue_.rbegin()->second;
      if (nodes_.at(easiest).costs.size() == 1) {
        fix(easiest, 0);
      } else if (degree <= 2) {
        fold(easiest);
      } else if (budget_ / nodes_.at(busiest).costs.size() >= nodes_.size()) {
        branch(busiest);
      } else {
        fix(busiest, most_promising(nodes_.at(busiest)));
      }
    }
    for (const auto& [number, node] : std::views::reverse(folded_))
      result_.options[number] = least(costs_given(node, result_.options));
    return std::move(result_);
  }

 private:
  std::pair<size_t, size_t> rank(size_t number) const {
    const Node& node = nodes_.at(number);
    return {node.costs.size() == 1 ? 0 : node.edges.size(), number};
  }

  /// Takes a node out of the problem. `pass_on` moves its costs to its neighbours.
  template <class PassOn>
  Node remove(size_t number, const PassOn& pass_on) {
    queue_.erase(rank(number));
    Node node = std::move(nodes_.extract(number).mapped());
    for (const auto& edge : node.edges) {
      queue_.erase(rank(edge.first));
      nodes_.at(edge.first).edges.erase(number);
    }
    pass_on(node);
    for (const auto& edge : node.edges) queue_.insert(rank(edge.first));
    return node;
  }

  void fix(size_t number, size_t option) {
    result_.options[number] = option;
    remove(number, [&](const Node& node) {
      result_.cost += node.costs[option];
      for (const auto& [neighbour, matrix] : node.edges) add_to(nodes_.at(neighbour).costs, matrix[option]);
    });
  }

  /// For each pair of options of the neighbours, the best of the node's own becomes their cost.
  void fold(size_t number) {
    folded_.emplace_back(
        number, remove(number, [&](const Node& node) {
          if (node.edges.empty()) {
            result_.cost += std::ranges::min(node.costs);
            return;
          }
          const auto& [a, to_a] = *node.edges.begin();
          const auto& [b, to_b] = *node.edges.rbegin();
          Matrix best(to_a[0].size(), Costs(to_b[0].size(), std::numeric_limits<double>::infinity()));
          for (size_t own = 0; own < node.costs.size(); ++own) {
            for (size_t i = 0; i < best.size(); ++i) {
              for (size_t j = 0; j < best[i].size(); ++j) {
                best[i][j] =
                    std::min(best[i][j], node.costs[own] + to_a[own][i] + (a == b ? 0 : to_b[own][j]));
              }
            }
          }
          connect(nodes_, a, b, best);
        }));
  }

  size_t most_promising(const Node& node) const {
    Costs outlook = node.costs;
    for (const auto& [neighbour, matrix] : node.edges) {
      for (size_t i = 0; i < outlook.size(); ++i) {
        Costs both = nodes_.at(neighbour).costs;
        add_to(both, matrix[i]);
        outlook[i] += std::ranges::min(both);
      }
    }
    return least(outlook);
  }

  /// Solves all that is left.
  void branch(size_t number) {
    const size_t options = nodes_.at(number).costs.size();
    Result best;
    for (size_t option = 0; option < options; ++option) {
      Search search(nodes_, budget_ / options);
      search.fix(number, option);
      Result result = std::move(search).run();
      if (option == 0 || result.cost < best.cost) best = std::move(result);
    }
    result_.cost += best.cost;
    result_.options.merge(best.options);
    queue_.clear();
  }

  Nodes nodes_;
  size_t budget_;
  /// By how many neighbours a node has, counting none for one that has no choice.
  std::set<std::pair<size_t, size_t>> queue_;
  std::vector<std::pair<size_t, Node>> folded_;
  Result result_;
};

}  // namespace

size_t Solver::add_variable(Costs costs) {
  return nodes_.emplace(nodes_.size(), Node{std::move(costs), {}}).first->first;
}

void Solver::add_costs(size_t a, size_t b, const Matrix& costs) { connect(nodes_, a, b, costs); }

std::vector<size_t> Solver::solve() const {
  std::vector<size_t> options;
  const Search::Result result = Search(nodes_, kSearchBudget).run();
  for (const auto& entry : result.options) options.push_back(entry.second);
  return options;
}

}  // namespace intarsia::plan
