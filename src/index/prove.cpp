// Proofs of inequalities, for where ranges alone are too coarse: `i * n + j < m * n` with `i < m` and `j <
// n`. Atoms are eliminated from the outside in, each by the bound that is worst for the claim.

#include <algorithm>

#include "index/expr.h"

namespace intarsia::index {
namespace {

/// Keeps the search short, and the products that it forms within 64 bits.
constexpr int kSteps = 48;
constexpr int64_t kLargestNumber = int64_t{1} << 31;

bool is_small(int64_t value) { return value > -kLargestNumber && value < kLargestNumber; }

bool has_small_numbers(const Expr& e) {
  return is_small(e.constant_term()) &&
         std::ranges::all_of(e.terms(), [](const Term& term) { return is_small(term.coefficient); });
}

/// A sum of independent variables reaches both ends of its range.
bool range_is_exact(const Expr& e) {
  return std::ranges::all_of(e.terms(), [](const Term& term) {
    return term.factors.size() == 1 && term.factors[0]->kind == AtomKind::Variable &&
           term.factors[0]->depth == 0;
  });
}

Atom outermost_atom(const Expr& e) {
  Atom outermost;
  for (const Term& term : e.terms()) {
    for (const Atom& atom : term.factors) {
      if (!outermost || atom->depth > outermost->depth) outermost = atom;
    }
  }
  return outermost;
}

class Prover {
 public:
  bool nonnegative(const Expr& e) {
    if (e.range().low >= 0) return true;
    if (e.range().high < 0 || range_is_exact(e) || !has_small_numbers(e) || ++steps_ > kSteps) return false;
    const Atom atom = outermost_atom(e);
    const Linear form = factor_out(e, atom);
    if (nonnegative(form.slope)) return eliminate(*atom, form, true);
    return nonnegative(-form.slope) && eliminate(*atom, form, false);
  }

 private:
  /// Proves `slope * atom + rest >= 0` from the atom's lower bounds if `rising`, else from its upper bounds.
  bool eliminate(const AtomNode& atom, const Linear& form, bool rising) {
    const auto holds_at = [&](const Expr& bound) {
      return has_small_numbers(bound) && nonnegative(form.slope * bound + form.rest);
    };
    const Exprs& operands = atom.operands;
    switch (atom.kind) {
      case AtomKind::Variable:
        return holds_at(rising ? 0 : operands[0] - 1);
      case AtomKind::Mod:
        if (!rising && holds_at(operands[1] - 1)) return true;
        break;
      case AtomKind::FloorDiv:
        if (holds_for_quotient(operands[0], operands[1], form, rising)) return true;
        break;
      case AtomKind::Min:
      case AtomKind::Max:
        if (rising == (atom.kind == AtomKind::Min)) return holds_at(operands[0]) && holds_at(operands[1]);
        return holds_at(operands[0]) || holds_at(operands[1]);
      case AtomKind::Select:
        return holds_at(operands[1]) && holds_at(operands[2]);
      case AtomKind::Xor:
      case AtomKind::Lookup:
        break;
    }
    return holds_at(rising ? atom.range.low : atom.range.high);
  }

  /// `b * (a / b)` lies in (a - b, a], and an integer is at least 0 if `b` times it is above `-b`.
  bool holds_for_quotient(const Expr& a, const Expr& b, const Linear& form, bool rising) {
    if (!has_small_numbers(a) || !has_small_numbers(b)) return false;
    return nonnegative(form.slope * (rising ? a - b + 1 : a) + form.rest * b + b - 1);
  }

  int steps_ = 0;
};

}  // namespace

bool provably_nonnegative(const Expr& e) { return Prover().nonnegative(e); }

}  // namespace intarsia::index
