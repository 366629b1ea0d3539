#pragma once

#include <initializer_list>

#include "index/expr.h"

namespace intarsia::index {

/// Holds where each of its conditions is at least 0. Conditions that provably hold are dropped.
class Predicate {
 public:
  Predicate() = default;
  Predicate(std::initializer_list<Expr> conditions);

  /// `0 <= e < extent`
  static Predicate within(const Expr& e, const Expr& extent) { return {e, extent - 1 - e}; }

  void require(const Expr& condition);
  void require(const Predicate& other);

  const Exprs& conditions() const { return conditions_; }
  bool always() const { return conditions_.empty(); }
  bool never() const { return conditions_.size() == 1 && conditions_[0] == -1; }
  Predicate substitute(const Substitution& substitution) const;
  /// Holds only where this does for all values of `variables`. It never does unless they enter linearly.
  Predicate for_all(std::span<const Variable> variables) const;
  /// The conditions for which `keep` holds.
  Predicate filter(const std::function<bool(const Expr&)>& keep) const;

  bool operator==(const Predicate&) const = default;

 private:
  Exprs conditions_;
};

/// A partial function from the points of a box to coordinates. Any other variables, such as sizes and
/// enclosing loops, are its parameters. A transpose, and a window of 3 with padding:
///
///     (i < 4, j < 8) -> [j, i]
///     (i < n, k < 3) -> [i + k - 1 if i + k >= 1 and n >= i + k]
struct IndexMap {
  Variables domain;
  Exprs results;
  Predicate defined;

  static IndexMap identity(const Variables& domain);
  bool is_identity() const { return *this == identity(domain); }

  /// The sum of its expressions' weights.
  int64_t weight() const;

  /// The map at one point, which may itself depend on variables. The result has no domain.
  IndexMap at(std::span<const Expr> point) const;
  /// `next(this(x))`, defined where both are.
  IndexMap then(const IndexMap& next) const;
  /// Replaces variables in the results and the predicate, and leaves the domain alone.
  IndexMap substitute(const Substitution& substitution) const;

  bool operator==(const IndexMap&) const = default;
};

/// A variable for each extent, named `i0`, `i1` and so on.
Variables make_axes(std::span<const Expr> extents);
Exprs extents(std::span<const Variable> axes);
inline Exprs to_exprs(std::span<const Variable> axes) { return {axes.begin(), axes.end()}; }

/// The position of a point in row-major order, and its inverse.
Expr linearize(std::span<const Expr> point, std::span<const Expr> shape);
Exprs delinearize(const Expr& position, std::span<const Expr> shape);

}  // namespace intarsia::index
