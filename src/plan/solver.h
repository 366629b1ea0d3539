#pragma once

#include <cstddef>
#include <map>
#include <vector>

namespace intarsia::plan {

/// Picks an option for each variable so that the sum of the costs is least. A cost concerns one variable or
/// two, which makes this the problem known as PBQP.
///
/// A variable with at most two neighbours folds into them exactly. That solves chains, forks and residual
/// blocks in linear time. In what remains it tries every option of the busiest variable while that is cheap,
/// so small problems are solved exactly, and else takes the option that looks best.
class Solver {
 public:
  using Costs = std::vector<double>;
  /// By the options of one variable, then those of another.
  using Matrix = std::vector<Costs>;

  /// Returns the number of a new variable, with a cost for each option.
  size_t add_variable(Costs costs);
  void add_costs(size_t a, size_t b, const Matrix& costs);

  /// The option of each variable. Ties go to the earlier option.
  std::vector<size_t> solve() const;

  struct Node {
    Costs costs;
    std::map<size_t, Matrix> edges;
  };

 private:
  std::map<size_t, Node> nodes_;
};

}  // namespace intarsia::plan
