#include "index/map.h"

#include <algorithm>

#include "support/error.h"

namespace intarsia::index {

Predicate::Predicate(std::initializer_list<Expr> conditions) {
  for (const Expr& condition : conditions) require(condition);
}

void Predicate::require(const Expr& condition) {
  if (never() || provably_nonnegative(condition)) return;
  if (provably_nonnegative(-1 - condition)) {
    conditions_ = {-1};
  } else if (std::ranges::find(conditions_, condition) == conditions_.end()) {
    conditions_.push_back(condition);
  }
}

void Predicate::require(const Predicate& other) {
  for (const Expr& condition : other.conditions_) require(condition);
}

Predicate Predicate::substitute(const Substitution& substitution) const {
  Predicate result;
  for (const Expr& condition : conditions_) result.require(substitution(condition));
  return result;
}

Predicate Predicate::for_all(std::span<const Variable> variables) const {
  Predicate result;
  for (Expr condition : conditions_) {
    for (const Variable& variable : variables) {
      const auto step = stride(condition, variable);
      if (!step || !step->is_constant()) return {-1};
      condition = Substitution(variable, step->constant_term() > 0 ? 0 : variable.extent() - 1)(condition);
    }
    result.require(condition);
  }
  return result;
}

Predicate Predicate::filter(const std::function<bool(const Expr&)>& keep) const {
  Predicate kept;
  std::ranges::copy_if(conditions_, std::back_inserter(kept.conditions_), keep);
  return kept;
}

IndexMap IndexMap::identity(const Variables& domain) { return {domain, to_exprs(domain), {}}; }

int64_t IndexMap::weight() const {
  int64_t total = 0;
  for (const Expr& e : results) total += e.weight();
  for (const Expr& e : defined.conditions()) total += e.weight();
  return total;
}

IndexMap IndexMap::at(std::span<const Expr> point) const {
  IndexMap result = substitute(Substitution(domain, point));
  result.domain.clear();
  return result;
}

IndexMap IndexMap::then(const IndexMap& next) const {
  const IndexMap applied = next.at(results);
  IndexMap composed{domain, applied.results, defined};
  composed.defined.require(applied.defined);
  return composed;
}

IndexMap IndexMap::substitute(const Substitution& substitution) const {
  return {domain, substitution(results), defined.substitute(substitution)};
}

Variables make_axes(std::span<const Expr> extents) {
  Variables axes;
  for (const Expr& extent : extents) axes.emplace_back(fmt::format("i{}", axes.size()), extent);
  return axes;
}

Exprs extents(std::span<const Variable> axes) {
  Exprs result;
  for (const Variable& axis : axes) result.push_back(axis.extent());
  return result;
}

Expr linearize(std::span<const Expr> point, std::span<const Expr> shape) {
  Expr position;
  for (size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + point[axis];
  return position;
}

Exprs delinearize(const Expr& position, std::span<const Expr> shape) {
  Exprs point(shape.size());
  Expr rest = position;
  for (size_t axis = shape.size(); axis-- > 1;) {
    point[axis] = rest % shape[axis];
    rest = rest / shape[axis];
  }
  if (!point.empty() && shape[0] != 1) point[0] = rest;
  return point;
}

}  // namespace intarsia::index
