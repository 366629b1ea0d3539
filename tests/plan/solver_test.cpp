// The solver against exhaustive search. Costs are whole numbers, so that sums are exact and ties are common.

#include "plan/solver.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "common/random.h"

namespace intarsia::plan {
namespace {

using test::Random;
using Options = std::vector<size_t>;
using Edges = std::vector<std::pair<size_t, size_t>>;

class Problem {
 public:
  Problem(Random& random, size_t variables, const Edges& edges, int64_t most_options) : earlier_(variables) {
    const auto draw = [&](size_t options) {
      Solver::Costs costs(options);
      for (double& cost : costs) cost = static_cast<double>(random.between(0, 20));
      return costs;
    };
    for (size_t i = 0; i < variables; ++i) {
      costs_.push_back(draw(random.one_in(8) ? 1 : random.between(2, most_options)));
      solver_.add_variable(costs_.back());
    }
    for (const auto& [a, b] : edges) {
      Solver::Matrix matrix(costs_[a].size());
      for (Solver::Costs& row : matrix) row = draw(costs_[b].size());
      solver_.add_costs(a, b, matrix);
      earlier_[std::max(a, b)].push_back({a, b, std::move(matrix)});
    }
  }

  double solved_cost() const {
    const Options options = solver_.solve();
    EXPECT_EQ(options.size(), costs_.size());
    double sum = 0;
    for (size_t i = 0; i < costs_.size(); ++i) sum += added_cost(i, options);
    return sum;
  }

  double least_cost() const {
    Options options(costs_.size());
    double least = std::numeric_limits<double>::infinity();
    search(0, 0, options, least);
    return least;
  }

 private:
  struct Edge {
    size_t a, b;
    Solver::Matrix costs;
  };

  /// What a variable adds to the cost of those before it.
  double added_cost(size_t variable, const Options& options) const {
    double sum = costs_[variable].at(options.at(variable));
    for (const auto& [a, b, costs] : earlier_[variable]) sum += costs[options[a]][options[b]];
    return sum;
  }

  void search(size_t next, double spent, Options& options, double& least) const {
    if (spent >= least) return;  // No cost is negative.
    if (next == options.size()) {
      least = spent;
      return;
    }
    for (options[next] = 0; options[next] < costs_[next].size(); ++options[next])
      search(next + 1, spent + added_cost(next, options), options, least);
  }

  Solver solver_;
  std::vector<Solver::Costs> costs_;
  std::vector<std::vector<Edge>> earlier_;
};

Edges chain(Random&, size_t variables) {
  Edges edges;
  for (size_t i = 1; i < variables; ++i) edges.emplace_back(i - 1, i);
  return edges;
}

Edges tree(Random& random, size_t variables) {
  Edges edges;
  for (size_t i = 1; i < variables; ++i) edges.emplace_back(i, random.between(0, i - 1));
  return edges;
}

/// Each new variable goes into an edge, or beside one.
Edges series_parallel(Random& random, size_t variables) {
  Edges edges{{0, 1}};
  for (size_t i = 2; i < variables; ++i) {
    const auto edge = edges.begin() + random.between(0, std::ssize(edges) - 1);
    const auto [a, b] = *edge;
    if (random.one_in(2)) edges.erase(edge);
    edges.insert(edges.end(), {{a, i}, {i, b}});
  }
  return edges;
}

/// With repeated edges, edges from a variable to itself, and parts that no edge joins.
Edges general(Random& random, size_t variables) {
  Edges edges(random.between(0, 4 * variables));
  for (auto& [a, b] : edges) {
    a = random.between(0, variables - 1);
    b = random.between(0, variables - 1);
  }
  return edges;
}

Edges complete(Random&, size_t variables) {
  Edges edges;
  for (size_t a = 0; a < variables; ++a) {
    for (size_t b = 0; b < a; ++b) edges.emplace_back(a, b);
  }
  return edges;
}

void expect_exact(Edges (*draw)(Random&, size_t), int64_t most_variables, int64_t most_options, int rounds) {
  for (int seed = 0; seed < rounds; ++seed) {
    Random random(seed);
    const size_t variables = random.between(2, most_variables);
    const Edges edges = draw(random, variables);
    const Problem problem(random, variables, edges, most_options);
    EXPECT_EQ(problem.solved_cost(), problem.least_cost()) << "seed " << seed;
  }
}

TEST(Solver, IsExactOnChains) { expect_exact(chain, 12, 5, 200); }
TEST(Solver, IsExactOnTrees) { expect_exact(tree, 12, 5, 200); }
TEST(Solver, IsExactOnSeriesParallelGraphs) { expect_exact(series_parallel, 12, 5, 200); }
TEST(Solver, IsExactOnSmallGeneralGraphs) { expect_exact(general, 12, 5, 300); }
TEST(Solver, IsExactOnSmallCompleteGraphs) { expect_exact(complete, 9, 4, 50); }

TEST(Solver, TakesTheEarlierOfEqualOptions) {
  Solver solver;
  solver.add_variable({2, 1, 1});
  solver.add_variable({0, 0});
  solver.add_costs(0, 1, {{0, 0}, {0, 0}, {0, 0}});
  EXPECT_EQ(solver.solve(), (Options{1, 0}));
}

TEST(Solver, SolvesAnEmptyProblem) { EXPECT_TRUE(Solver().solve().empty()); }

/// Far too large to search. Only the last variable has a preference, and every edge wants its ends to agree.
TEST(Solver, CarriesAPreferenceThroughALargeSeriesParallelGraph) {
  constexpr size_t kVariables = 10'000;
  Random random(0);
  Solver solver;
  for (size_t i = 0; i < kVariables; ++i) solver.add_variable({i + 1 == kVariables ? 1.0 : 0.0, 0});
  for (const auto& [a, b] : series_parallel(random, kVariables)) solver.add_costs(a, b, {{0, 5}, {5, 0}});
  EXPECT_EQ(solver.solve(), Options(kVariables, 1));
}

}  // namespace
}  // namespace intarsia::plan
