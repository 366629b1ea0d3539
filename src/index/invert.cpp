#include "index/invert.h"

#include <algorithm>
#include <map>

namespace intarsia::index {
namespace {

/// Writes one of the digits as two, in `position` and in `point`.
bool split_digit(Variables& digits, Expr& position, Exprs& point) {
  for (Variable& digit : digits) {
    const auto divisor = find_divisor(position, digit, AtomKind::FloorDiv);
    if (!divisor) continue;
    const Variable high(digit.name() + "_high", digit.extent() / *divisor);
    const Variable low(digit.name() + "_low", *divisor);
    const Substitution split(digit, high * *divisor + low);
    position = split(position);
    point = split(point);
    digit = high;
    digits.push_back(low);
    return true;
  }
  return false;
}

/// Whether `e` uses some of the variables, each with a stride that the smaller ones cannot reach.
bool are_digits(const Expr& e, const Variables& variables) {
  std::multimap<int64_t, Variable> by_stride;
  for (const Variable& variable : variables) {
    const auto step = stride(e, variable);
    if (!step || !step->is_constant()) return false;
    if (*step != 0) by_stride.emplace(std::abs(step->constant_term()), variable);
  }
  Expr reach;
  for (const auto& [step, variable] : by_stride) {
    if (reach.range().high >= step) return false;
    reach += variable * step;
  }
  return !by_stride.empty();
}

}  // namespace

std::optional<Expr> find_divisor(const Expr& e, const Variable& variable, AtomKind kind) {
  for (const Term& term : e.terms()) {
    for (const Atom& atom : term.factors) {
      if (atom->kind != kind || stride(atom->operands[0], variable) != Expr(1)) continue;
      const Expr& divisor = atom->operands[1];
      if (variable.extent() != divisor && variable.extent() % divisor == 0) return divisor;
    }
  }
  return std::nullopt;
}

Variables recoverable(std::span<const Expr> exprs, std::span<const Variable> variables) {
  Variables known;
  Variables unknown;
  for (const Variable& variable : variables) (variable.extent() == 1 ? known : unknown).push_back(variable);
  for (auto e = exprs.begin(); e != exprs.end();) {
    if (!are_digits(*e, unknown)) {
      ++e;
      continue;
    }
    const auto digits =
        std::ranges::partition(unknown, [&](const Variable& variable) { return !depends_on(*e, variable); });
    known.append_range(digits);
    unknown.erase(digits.begin(), digits.end());
    e = exprs.begin();
  }
  return known;
}

std::optional<IndexMap> invert(const IndexMap& map, std::span<const Expr> shape) {
  if (!map.defined.always()) return std::nullopt;
  Variables digits = map.domain;
  Exprs point = to_exprs(digits);
  Expr position = linearize(map.results, shape);
  while (split_digit(digits, position, point)) {
  }
  std::erase_if(digits, [](const Variable& digit) { return digit.extent() == 1; });

  // The position must be the digits, in some order, of a number with mixed radices.
  IndexMap inverse{make_axes(shape), {}, {}};
  const Expr target = linearize(to_exprs(inverse.domain), shape);
  Substitution values;
  Expr weight = 1;
  while (!digits.empty()) {
    const auto next = std::ranges::find_if(
        digits, [&](const Variable& digit) { return stride(position, digit) == weight; });
    if (next == digits.end()) return std::nullopt;
    values.set(*next, target / weight % next->extent());
    position = position - *next * weight;
    weight *= next->extent();
    digits.erase(next);
  }
  if (position != 0 || weight != product(shape)) return std::nullopt;
  inverse.results = values(point);
  return inverse;
}

}  // namespace intarsia::index
