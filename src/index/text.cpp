#include "index/text.h"

#include <algorithm>

namespace intarsia::index {
namespace {

bool is_infix(const AtomNode& atom) { return atom.kind == AtomKind::FloorDiv || atom.kind == AtomKind::Mod; }

std::string operand_text(const Expr& e) {
  const bool is_bare = e.is_constant() ? e.constant_term() >= 0 : e.as_atom() && !is_infix(*e.as_atom());
  return is_bare ? to_string(e) : "(" + to_string(e) + ")";
}

std::string atom_text(const AtomNode& atom) {
  switch (atom.kind) {
    case AtomKind::Variable:
      return atom.name;
    case AtomKind::FloorDiv:
      return operand_text(atom.operands[0]) + " / " + operand_text(atom.operands[1]);
    case AtomKind::Mod:
      return operand_text(atom.operands[0]) + " % " + operand_text(atom.operands[1]);
    case AtomKind::Min:
      return "min(" + join(atom.operands) + ")";
    case AtomKind::Max:
      return "max(" + join(atom.operands) + ")";
    case AtomKind::Select:
      return "select(" + join(atom.operands) + ")";
    case AtomKind::Xor:
      return "xor(" + join(atom.operands) + ")";
    case AtomKind::Lookup:
      return "lookup([" + join(atom.table) + "], " + join(atom.operands) + ")";
  }
  fail("unknown kind of atom");
}

/// The text of a term without its sign.
std::string term_text(const Term& term) {
  const bool is_scaled = std::abs(term.coefficient) != 1;
  std::vector<std::string> factors;
  for (const Atom& atom : term.factors) {
    const bool is_alone = term.coefficient == 1 && term.factors.size() == 1;
    factors.push_back(is_infix(*atom) && !is_alone ? "(" + atom_text(*atom) + ")" : atom_text(*atom));
  }
  std::ranges::sort(factors);
  if (is_scaled) factors.push_back(std::to_string(std::abs(term.coefficient)));
  return join(factors, " * ", std::identity());
}

Expr parse_call(Scanner& scanner, const Scope& scope, const std::string& name) {
  std::vector<int64_t> table;
  if (name == "lookup") {
    scanner.expect("[");
    scanner.list("]", [&] { table.push_back(scanner.integer()); });
    scanner.expect(",");
  }
  Exprs arguments;
  scanner.list(")", [&] { arguments.push_back(parse_expr(scanner, scope)); });
  if (!table.empty() && arguments.size() == 1) return lookup(table, arguments[0]);
  if (name == "min" && arguments.size() == 2) return min(arguments[0], arguments[1]);
  if (name == "max" && arguments.size() == 2) return max(arguments[0], arguments[1]);
  if (name == "xor" && arguments.size() == 2) return arguments[0] ^ arguments[1];
  if (name == "select" && arguments.size() == 3) return select(arguments[0], arguments[1], arguments[2]);
  scanner.refuse(fmt::format("no function '{}' takes {} arguments", name, arguments.size()));
}

Expr parse_factor(Scanner& scanner, const Scope& scope) {
  if (scanner.accept("-")) return -parse_factor(scanner, scope);
  if (scanner.at_digit()) return scanner.integer();
  if (scanner.accept("(")) {
    Expr e = parse_expr(scanner, scope);
    scanner.expect(")");
    return e;
  }
  const std::string name = scanner.word();
  if (const auto found = scope.find(name); found != scope.end()) return found->second;
  if (!scanner.accept("(")) scanner.refuse(fmt::format("unknown variable '{}'", name));
  return parse_call(scanner, scope, name);
}

/// A `%` may also start the next op, whose name a colon follows.
bool at_definition(Scanner ahead) {
  return ahead.accept("%") && !ahead.at("(") && !ahead.word().empty() && ahead.at(":");
}

Expr parse_term(Scanner& scanner, const Scope& scope) {
  Expr e = parse_factor(scanner, scope);
  while (true) {
    if (scanner.accept("*")) {
      e *= parse_factor(scanner, scope);
    } else if (scanner.accept("/")) {
      e = e / parse_factor(scanner, scope);
    } else if (!at_definition(scanner) && scanner.accept("%")) {
      e = e % parse_factor(scanner, scope);
    } else {
      return e;
    }
  }
}

}  // namespace

std::string to_string(const Expr& e) {
  // Positive terms first, and among them the larger strides, as one would write an offset by hand.
  std::vector<std::tuple<bool, int64_t, int64_t, std::string>> parts;
  for (const Term& term : e.terms()) {
    parts.emplace_back(term.coefficient < 0, -std::ssize(term.factors), -std::abs(term.coefficient),
                       term_text(term));
  }
  std::ranges::sort(parts);
  std::string text;
  for (const auto& [negative, degree, size, part] : parts) {
    text += text.empty() ? (negative ? "-" : "") : (negative ? " - " : " + ");
    text += part;
  }
  std::string constant = std::to_string(e.constant_term());
  if (text.empty()) return constant;
  if (e.constant_term() == 0) return text;
  return e.constant_term() < 0 ? text + " - " + constant.substr(1) : text + " + " + constant;
}

std::string to_string(const Variable& variable) {
  return variable.name() + " < " + to_string(variable.extent());
}

std::string to_string(const Predicate& predicate) {
  if (predicate.always()) return "0 >= 0";
  return join(predicate.conditions(), " and ", [](const Expr& condition) {
    std::vector<Term> added;
    std::ranges::copy_if(condition.terms(), std::back_inserter(added),
                         [](const Term& term) { return term.coefficient > 0; });
    const Expr left(std::max<int64_t>(condition.constant_term(), 0), std::move(added));
    return to_string(left) + " >= " + to_string(left - condition);
  });
}

std::string to_string(const IndexMap& map) {
  return "[" + join(map.results) + (map.defined.always() ? "" : " if " + to_string(map.defined)) + "]";
}

Expr parse_expr(Scanner& scanner, const Scope& scope) {
  Expr e = parse_term(scanner, scope);
  while (true) {
    if (scanner.accept("+")) {
      e += parse_term(scanner, scope);
    } else if (scanner.accept("-")) {
      e = e - parse_term(scanner, scope);
    } else {
      return e;
    }
  }
}

Variable parse_variable(Scanner& scanner, const Scope& scope) {
  std::string name = scanner.word();
  scanner.expect("<");
  return {std::move(name), parse_expr(scanner, scope)};
}

Predicate parse_predicate(Scanner& scanner, const Scope& scope) {
  Predicate predicate;
  do {
    const Expr left = parse_expr(scanner, scope);
    scanner.expect(">=");
    predicate.require(left - parse_expr(scanner, scope));
  } while (scanner.accept("and"));
  return predicate;
}

IndexMap parse_map(Scanner& scanner, const Scope& scope, Variables domain) {
  IndexMap map{std::move(domain), {}, {}};
  scanner.expect("[");
  if (!scanner.at("]") && !scanner.at("if")) {
    do map.results.push_back(parse_expr(scanner, scope));
    while (scanner.accept(","));
  }
  if (scanner.accept("if")) map.defined = parse_predicate(scanner, scope);
  scanner.expect("]");
  return map;
}

}  // namespace intarsia::index
