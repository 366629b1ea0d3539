// Division and remainder. Both come from one decomposition, so that they always recombine.

#include <algorithm>
#include <numeric>

#include "index/expr.h"
#include "support/arithmetic.h"

namespace intarsia::index {
namespace {

struct Division {
  Expr quotient, remainder;
};

Division divide(const Expr& a, const Expr& b);

std::optional<Expr> divide_term(const Term& term, const Term& divisor) {
  if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
  std::vector<Atom> factors = term.factors;
  for (const Atom& atom : divisor.factors) {
    const auto found = std::ranges::find_if(factors, [&](const Atom& a) { return compare(a, atom) == 0; });
    if (found == factors.end()) return std::nullopt;
    factors.erase(found);
  }
  const int64_t coefficient = term.coefficient / divisor.coefficient;
  return factors.empty() ? Expr(coefficient) : Expr(0, {Term{coefficient, std::move(factors)}});
}

/// Polynomial division: `a = quotient * b + remainder`, with no promise about the remainder's range.
Division take_multiples(const Expr& a, const Expr& b) {
  const Term leading = b.is_constant() ? Term{b.constant_term(), {}} : b.terms().back();
  Division result{b.is_constant() ? floor_div(a.constant_term(), b.constant_term()) : 0, 0};
  // A step leaves terms of lower degree, so a few rounds exhaust any size that a model has.
  for (int round = 0; round < 4; ++round) {
    const Expr rest = a - result.quotient * b;
    const Expr before = result.quotient;
    for (const Term& term : rest.terms()) result.quotient += divide_term(term, leading).value_or(0);
    if (result.quotient == before) break;
  }
  result.remainder = a - result.quotient * b;
  return result;
}

/// Succeeds where `a` stays between two neighbouring multiples of `b`.
std::optional<Division> divide_by_range(const Expr& a, const Expr& b) {
  const int64_t quotient = b.is_constant() ? floor_div(a.range().low, b.constant_term()) : 0;
  const bool is_exact = b.is_constant() && quotient == floor_div(a.range().high, b.constant_term());
  if (is_exact) return Division{quotient, a - b * quotient};
  if (a == 0 || provably_within(a, b)) return Division{0, a};
  return std::nullopt;
}

/// The proper factors of `b` that some term of `a` may share.
Exprs shared_factors(const Expr& a, const Expr& b) {
  if (!b.is_constant() && (b.terms().size() > 1 || b.constant_term() != 0)) return {};
  const Term divisor = b.is_constant() ? Term{b.constant_term(), {}} : b.terms()[0];
  Exprs factors;
  for (const Term& term : a.terms()) {
    Expr common = std::gcd(term.coefficient, divisor.coefficient);
    std::vector<Atom> atoms;
    std::ranges::set_intersection(term.factors, divisor.factors, std::back_inserter(atoms),
                                  [](const Atom& p, const Atom& q) { return compare(p, q) < 0; });
    if (std::ranges::any_of(atoms, [](const Atom& atom) { return atom->range.low < 0; })) continue;
    for (const Atom& atom : atoms) common *= Expr(atom);
    if (common != 1 && common != b) factors.push_back(common);
  }
  return factors;
}

/// `(g * high + low) / (g * c)` is `high / c` when `low` lies in [0, g).
std::optional<Division> cancel_factor(const Expr& a, const Expr& b) {
  for (const Expr& factor : shared_factors(a, b)) {
    const Division parts = take_multiples(a, factor);
    const auto low = divide_by_range(parts.remainder, factor);
    if (!low) continue;
    const Division high = divide(parts.quotient + low->quotient, take_multiples(b, factor).quotient);
    return Division{high.quotient, high.remainder * factor + low->remainder};
  }
  return std::nullopt;
}

/// `x % (b * c)` has the digits `x / b % c` and `x % b`.
std::optional<Division> divide_remainder(const Expr& a, const Expr& b) {
  const AtomNode* atom = a.as_atom();
  if (!atom || atom->kind != AtomKind::Mod) return std::nullopt;
  const Division ratio = take_multiples(atom->operands[1], b);
  if (ratio.remainder != 0) return std::nullopt;
  const Division digits = divide(atom->operands[0], b);
  return Division{digits.quotient % ratio.quotient, digits.remainder};
}

Expr make_quotient(const Expr& a, const Expr& b) {
  // (x / d + c) / b is (x + c * d) / (d * b).
  const Expr variable_part = a - a.constant_term();
  if (const AtomNode* inner = variable_part.as_atom(); inner && inner->kind == AtomKind::FloorDiv) {
    return (inner->operands[0] + inner->operands[1] * a.constant_term()) / (inner->operands[1] * b);
  }
  const Range top = a.range();
  const int64_t least = std::max<int64_t>(b.range().low, 1);
  const int64_t most = std::max<int64_t>(b.range().high, 1);
  const Range range{std::min(floor_div(top.low, least), floor_div(top.low, most)),
                    std::max(floor_div(top.high, least), floor_div(top.high, most))};
  return Expr(make_atom({AtomKind::FloorDiv, {a, b}, range}));
}

Division divide_reduced(const Expr& a, const Expr& b) {
  if (auto result = divide_by_range(a, b)) return *result;
  if (auto result = cancel_factor(a, b)) return *result;
  if (auto result = divide_remainder(a, b)) return *result;
  const Expr quotient = make_quotient(a, b);
  Range range{0, std::max<int64_t>(b.range().high, 1) - 1};
  if (a.range().low >= 0) range.high = std::min(range.high, a.range().high);
  return {quotient,
          Expr(make_atom({.kind = AtomKind::Mod, .operands = {a, b}, .range = range, .quotient = quotient}))};
}

Division divide(const Expr& a, const Expr& b) {
  if (b.range().high <= 1) return {a, 0};
  const Division multiples = take_multiples(a, b);
  const Division rest = divide_reduced(multiples.remainder, b);
  return {multiples.quotient + rest.quotient, rest.remainder};
}

}  // namespace

Expr operator/(const Expr& a, const Expr& b) { return divide(a, b).quotient; }

Expr operator%(const Expr& a, const Expr& b) { return divide(a, b).remainder; }

}  // namespace intarsia::index
