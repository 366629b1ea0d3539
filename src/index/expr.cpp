// The canonical form: sums of products of atoms.

#include "index/expr.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "support/arithmetic.h"

namespace intarsia::index {
namespace {

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

/// No value leaves 64 bits, so a bound that does may stop at the limit.
int64_t saturate(__int128 value) {
  using Limits = std::numeric_limits<int64_t>;
  return static_cast<int64_t>(std::clamp<__int128>(value, Limits::min(), Limits::max()));
}

Range add(Range a, Range b) {
  return {saturate(__int128{a.low} + b.low), saturate(__int128{a.high} + b.high)};
}

Range multiply(Range a, Range b) {
  const auto [low, high] = std::minmax({__int128{a.low} * b.low, __int128{a.low} * b.high,
                                        __int128{a.high} * b.low, __int128{a.high} * b.high});
  return {saturate(low), saturate(high)};
}

/// By degree first, which makes this an order that polynomial division can use.
std::strong_ordering compare_factors(const Term& a, const Term& b) {
  if (const auto order = a.factors.size() <=> b.factors.size(); order != 0) return order;
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(), b.factors.begin(),
                                                b.factors.end(), compare);
}

std::vector<Term> collect_like_terms(std::vector<Term> terms) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare_factors(a, b) < 0; });
  for (size_t i = 1; i < terms.size(); ++i) {
    if (compare_factors(terms[i - 1], terms[i]) != 0) continue;
    terms[i].coefficient = checked_add(terms[i].coefficient, std::exchange(terms[i - 1].coefficient, 0));
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  return terms;
}

Expr plain_sum(const Expr& a, const Expr& b) {
  std::vector<Term> terms;
  terms.reserve(a.terms().size() + b.terms().size());
  terms.assign(a.terms().begin(), a.terms().end());
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return {checked_add(a.constant_term(), b.constant_term()), std::move(terms)};
}

bool has_factor(const Expr& e, const Atom& atom) {
  return std::ranges::any_of(e.terms(), [&](const Term& term) {
    return std::ranges::any_of(term.factors, [&](const Atom& factor) { return compare(factor, atom) == 0; });
  });
}

/// Turns `a / b % c * b + a % b` into `a % (b * c)`, where `low` is the latter remainder.
std::optional<Expr> join_digits(const Expr& e, const Atom& low) {
  for (const Term& term : e.terms()) {
    for (const Atom& high : term.factors) {
      if (high->kind != AtomKind::Mod || high->operands[0] != low->quotient) continue;
      const Linear first = factor_out(e, low);
      const Linear second = factor_out(first.rest, high);
      if (second.slope != first.slope * low->operands[1]) continue;
      const Expr joined = low->operands[0] % (low->operands[1] * high->operands[1]);
      if (!has_factor(joined, low)) return plain_sum(second.rest, first.slope * joined);
    }
  }
  return std::nullopt;
}

/// Turns `a / b * b + a % b` into `a`, which is what cancels a reshape against its inverse.
Expr recombine(const Expr& e) {
  for (const Term& term : e.terms()) {
    for (const Atom& atom : term.factors) {
      if (atom->kind != AtomKind::Mod || atom->quotient.is_constant()) continue;
      if (const auto joined = join_digits(e, atom)) return recombine(*joined);
      const std::span<const Term> quotient = atom->quotient.terms();
      const Atom& partner = quotient.back().factors.back();
      if (!has_factor(e, partner)) continue;
      const auto [slope, rest] = factor_out(e, atom);
      const Expr expanded = plain_sum(rest, slope * (atom->operands[0] - atom->operands[1] * atom->quotient));
      if (!has_factor(expanded, partner)) return recombine(expanded);
    }
  }
  return e;
}

}  // namespace

struct Expr::Sum {
  std::vector<Term> terms;
  Range range;
  uint64_t hash = 0;
};

Expr::Expr(int64_t constant, std::vector<Term> terms) : constant_(constant) {
  Sum sum{collect_like_terms(std::move(terms))};
  for (const Term& term : sum.terms) {
    Range range{term.coefficient, term.coefficient};
    sum.hash = mix(sum.hash, term.coefficient);
    for (const Atom& factor : term.factors) {
      range = multiply(range, factor->range);
      sum.hash = mix(sum.hash, factor->hash);
    }
    sum.range = add(sum.range, range);
  }
  if (!sum.terms.empty()) sum_ = std::make_shared<const Sum>(std::move(sum));
}

std::span<const Term> Expr::terms() const { return sum_ ? sum_->terms : std::span<const Term>(); }

const AtomNode* Expr::as_atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms()[0];
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
}

Range Expr::range() const { return add({constant_, constant_}, sum_ ? sum_->range : Range{}); }

int64_t Expr::weight() const {
  int64_t total = 0;
  for (const Term& term : terms()) {
    for (const Atom& factor : term.factors) total += factor->weight;
  }
  return total;
}

uint64_t Expr::hash() const { return mix(sum_ ? sum_->hash : 1, constant_); }

std::strong_ordering operator<=>(const Expr& a, const Expr& b) {
  if (a.constant_ != b.constant_ || a.sum_ == b.sum_) return a.constant_ <=> b.constant_;
  return std::lexicographical_compare_three_way(
      a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(),
      [](const Term& x, const Term& y) {
        return x.coefficient != y.coefficient ? x.coefficient <=> y.coefficient : compare_factors(x, y);
      });
}

Atom make_atom(AtomNode node) {
  node.hash = mix(1, static_cast<uint64_t>(node.kind));
  for (const char c : node.name) node.hash = mix(node.hash, c);
  for (const int64_t entry : node.table) node.hash = mix(node.hash, entry);
  for (const Expr& operand : node.operands) {
    node.hash = mix(node.hash, operand.hash());
    if (node.kind != AtomKind::Variable) node.weight += operand.weight();
    for (const Term& term : operand.terms()) {
      for (const Atom& factor : term.factors) node.depth = std::max(node.depth, factor->depth + 1);
    }
  }
  return std::make_shared<const AtomNode>(std::move(node));
}

std::strong_ordering compare(const Atom& a, const Atom& b) {
  if (a == b) return std::strong_ordering::equal;
  if (a->hash != b->hash) return a->hash <=> b->hash;
  return std::tie(a->kind, a->name, a->operands, a->table) <=>
         std::tie(b->kind, b->name, b->operands, b->table);
}

Variable::Variable(std::string name, const Expr& extent)
    : atom_(make_atom({AtomKind::Variable,
                       {extent},
                       {0, std::max<int64_t>(extent.range().high, 1) - 1},
                       std::move(name)})) {}

Expr operator+(const Expr& a, const Expr& b) {
  if (a == 0) return b;
  if (b == 0) return a;
  return recombine(plain_sum(a, b));
}

Expr operator-(const Expr& a) { return a * -1; }

Expr operator-(const Expr& a, const Expr& b) { return a + -b; }

Expr operator*(const Expr& a, const Expr& b) {
  if (a == 1) return b;
  if (b == 1) return a;
  if (a.is_constant() && b.is_constant()) return checked_mul(a.constant_term(), b.constant_term());
  std::vector<Term> terms;
  terms.reserve(a.terms().size() + b.terms().size());
  const auto add_scaled = [&](const Expr& e, int64_t scale) {
    if (scale == 0) return;
    for (const Term& term : e.terms()) terms.push_back({checked_mul(term.coefficient, scale), term.factors});
  };
  add_scaled(a, b.constant_term());
  add_scaled(b, a.constant_term());
  for (const Term& x : a.terms()) {
    for (const Term& y : b.terms()) {
      Term& term = terms.emplace_back(Term{checked_mul(x.coefficient, y.coefficient), {}});
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors),
                         [](const Atom& p, const Atom& q) { return compare(p, q) < 0; });
    }
  }
  return {checked_mul(a.constant_term(), b.constant_term()), std::move(terms)};
}

Expr product(std::span<const Expr> factors) {
  Expr result = 1;
  for (const Expr& factor : factors) result *= factor;
  return result;
}

Linear factor_out(const Expr& e, const Atom& atom) {
  int64_t constant_slope = 0;
  std::vector<Term> slope;
  std::vector<Term> rest;
  for (Term term : e.terms()) {
    const auto found =
        std::ranges::find_if(term.factors, [&](const Atom& a) { return compare(a, atom) == 0; });
    if (found == term.factors.end()) {
      rest.push_back(std::move(term));
    } else if (term.factors.size() == 1) {
      constant_slope = term.coefficient;
    } else {
      term.factors.erase(found);
      slope.push_back(std::move(term));
    }
  }
  return {Expr(constant_slope, std::move(slope)), Expr(e.constant_term(), std::move(rest))};
}

int64_t alignment(const Expr& e) {
  auto bits = static_cast<uint64_t>(e.constant_term()) | uint64_t{1} << 32;
  for (const Term& term : e.terms()) bits |= term.coefficient;
  return static_cast<int64_t>(bits & -bits);
}

int64_t constant_value(const Expr& e) {
  check(e.is_constant(), "an index expression is not constant");
  return e.constant_term();
}

std::vector<int64_t> constant_values(std::span<const Expr> exprs) {
  std::vector<int64_t> values;
  for (const Expr& e : exprs) values.push_back(constant_value(e));
  return values;
}

}  // namespace intarsia::index
