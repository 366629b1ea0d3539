// Finding and replacing the variables of an expression.

#include <algorithm>

#include "index/expr.h"
#include "support/arithmetic.h"

namespace intarsia::index {
namespace {

/// Stops at the first variable for which `visit` returns true.
template <class Visit>
bool any_variable(const Expr& e, const Visit& visit) {
  for (const Term& term : e.terms()) {
    for (const Atom& atom : term.factors) {
      if (atom->kind == AtomKind::Variable) {
        if (visit(atom)) return true;
        continue;
      }
      for (const Expr& operand : atom->operands) {
        if (any_variable(operand, visit)) return true;
      }
    }
  }
  return false;
}

Expr rebuild(const AtomNode& atom, const Exprs& operands) {
  switch (atom.kind) {
    case AtomKind::Variable:
      return Variable(atom.name, operands[0]);
    case AtomKind::FloorDiv:
      return operands[0] / operands[1];
    case AtomKind::Mod:
      return operands[0] % operands[1];
    case AtomKind::Min:
      return min(operands[0], operands[1]);
    case AtomKind::Max:
      return max(operands[0], operands[1]);
    case AtomKind::Select:
      return select(operands[0], operands[1], operands[2]);
    case AtomKind::Xor:
      return operands[0] ^ operands[1];
    case AtomKind::Lookup:
      return lookup(atom.table, operands[0]);
  }
  fail("unknown kind of atom");
}

}  // namespace

bool depends_on(const Expr& e, const Variable& variable) {
  return any_variable(e, [&](const Atom& atom) { return compare(atom, variable.atom()) == 0; });
}

bool depends_on(std::span<const Expr> exprs, const Variable& variable) {
  return std::ranges::any_of(exprs, [&](const Expr& e) { return depends_on(e, variable); });
}

void collect_variables(const Expr& e, Variables& found) {
  any_variable(e, [&](const Atom& atom) {
    if (std::ranges::find(found, Variable(atom)) == found.end()) found.emplace_back(atom);
    return false;
  });
}

std::optional<Expr> stride(const Expr& e, const Variable& variable) {
  // This is asked very often, so it builds only the answer.
  const auto is_variable = [&](const Atom& atom) { return compare(atom, variable.atom()) == 0; };
  const auto hides_variable = [&](const Atom& atom) {
    return atom->kind != AtomKind::Variable && depends_on(atom->operands, variable);
  };
  int64_t constant = 0;
  std::vector<Term> slope;
  for (const Term& term : e.terms()) {
    const auto power = std::ranges::count_if(term.factors, is_variable);
    if (power > 1 || std::ranges::any_of(term.factors, hides_variable)) return std::nullopt;
    if (power == 0) continue;
    if (term.factors.size() == 1) {
      constant = term.coefficient;
    } else {
      std::erase_if(slope.emplace_back(term).factors, is_variable);
    }
  }
  return Expr(constant, std::move(slope));
}

int64_t evaluate(const Expr& e, const std::function<int64_t(const Variable&)>& value_of) {
  int64_t sum = e.constant_term();
  for (const Term& term : e.terms()) {
    int64_t value = term.coefficient;
    for (const Atom& atom : term.factors) {
      if (atom->kind == AtomKind::Variable) {
        value = checked_mul(value, value_of(Variable(atom)));
        continue;
      }
      if (atom->kind == AtomKind::Lookup) {  // Rebuilding would copy the table.
        const int64_t position = evaluate(atom->operands[0], value_of);
        value =
            checked_mul(value, atom->table[std::clamp<int64_t>(position, 0, std::ssize(atom->table) - 1)]);
        continue;
      }
      Exprs operands;
      for (const Expr& operand : atom->operands) operands.emplace_back(evaluate(operand, value_of));
      value = checked_mul(value, constant_value(rebuild(*atom, operands)));
    }
    sum = checked_add(sum, value);
  }
  return sum;
}

Substitution::Substitution(std::span<const Variable> variables, std::span<const Expr> values) {
  check(variables.size() == values.size(), "{} values for {} variables", values.size(), variables.size());
  for (size_t i = 0; i < variables.size(); ++i) entries_.emplace_back(variables[i], values[i]);
}

void Substitution::erase(const Variable& variable) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.first == variable; });
}

void Substitution::set(const Variable& variable, Expr value) {
  erase(variable);
  entries_.emplace_back(variable, std::move(value));
}

std::optional<Expr> Substitution::replace(const Atom& atom) const {
  if (atom->kind == AtomKind::Variable) {
    for (const auto& [variable, value] : entries_) {
      if (compare(variable.atom(), atom) == 0) return value;
    }
  }
  if (atom->depth == 0) return std::nullopt;
  const Exprs operands = (*this)(atom->operands);
  if (operands == atom->operands) return std::nullopt;
  return rebuild(*atom, operands);
}

Expr Substitution::operator()(const Expr& e) const {
  if (empty()) return e;
  std::vector<Term> kept;
  Expr replaced;
  for (const Term& term : e.terms()) {
    Term untouched{term.coefficient, {}};
    Expr scale = 1;
    for (const Atom& atom : term.factors) {
      if (const auto value = replace(atom)) {
        scale *= *value;
      } else {
        untouched.factors.push_back(atom);
      }
    }
    if (untouched.factors.size() == term.factors.size()) {
      kept.push_back(std::move(untouched));
    } else {
      replaced += scale * (untouched.factors.empty() ? Expr(term.coefficient) : Expr(0, {untouched}));
    }
  }
  return kept.size() == e.terms().size() ? e : Expr(e.constant_term(), std::move(kept)) + replaced;
}

Exprs Substitution::operator()(std::span<const Expr> exprs) const {
  Exprs results;
  results.reserve(exprs.size());
  for (const Expr& e : exprs) results.push_back((*this)(e));
  return results;
}

}  // namespace intarsia::index
