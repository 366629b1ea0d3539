#pragma once

#include <map>
#include <string>

#include "index/map.h"
#include "support/text.h"

namespace intarsia::index {

std::string to_string(const Expr& e);
/// `i < 8`
std::string to_string(const Variable& variable);
/// `i + k >= 1 and n >= i + k`
std::string to_string(const Predicate& predicate);
/// `[i, j - 1 if j >= 1]`, without the domain.
std::string to_string(const IndexMap& map);

/// The variables that a text may name.
using Scope = std::map<std::string, Variable>;

/// Each reads what the matching `to_string` writes.
Expr parse_expr(Scanner& scanner, const Scope& scope);
Variable parse_variable(Scanner& scanner, const Scope& scope);
Predicate parse_predicate(Scanner& scanner, const Scope& scope);
IndexMap parse_map(Scanner& scanner, const Scope& scope, Variables domain);

}  // namespace intarsia::index
