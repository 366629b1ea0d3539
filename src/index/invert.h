#pragma once

#include "index/map.h"

namespace intarsia::index {

/// A size by which `e` divides something that moves with `variable`, in an atom of the given kind, and which
/// divides the variable's extent. Writing the variable as two digits there makes the atom go away.
std::optional<Expr> find_divisor(const Expr& e, const Variable& variable, AtomKind kind);

/// The inverse of a map that reaches each point of `shape` once, if it is made of reshapes and transposes.
///
///     (i < 116) -> [(i % 2) * 58 + i / 2]      =>      (i0 < 116) -> [(i0 % 58) * 2 + i0 / 58]
std::optional<IndexMap> invert(const IndexMap& map, std::span<const Expr> shape);

/// Those of `variables` whose values follow from the values of `exprs`, as the digits of a number do.
Variables recoverable(std::span<const Expr> exprs, std::span<const Variable> variables);

/// True only if no two points give the same values.
inline bool tells_apart(std::span<const Expr> exprs, std::span<const Variable> axes) {
  return recoverable(exprs, axes).size() == axes.size();
}

}  // namespace intarsia::index
