#include "index/invert.h"

#include <algorithm>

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
