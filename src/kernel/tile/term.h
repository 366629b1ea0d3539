#pragma once

#include <string_view>
#include <variant>

#include "kernel/builder.h"

namespace intarsia::kernel {

/// So that a size, rounded up to whole tiles, fits 32 bits.
inline constexpr int64_t kLargestTileSize = (int64_t{1} << 31) - (1 << 16);

/// A scalar of the tile language. Integers and conditions that follow from indices alone stay expressions, so
/// that passes can reason about them. A constant has no type until it meets a value.
using Term = std::variant<Expr, Predicate, double, Value>;

/// That of an index is int32, and that of a real constant float32.
ElementType type_of(const Term& term);

/// Applies a function of the language: one of `term_functions()`.
///
/// Types narrower than 32 bits are only for storage, so operands are first widened, as in C. Then a float
/// beats an integer, a wider type a narrower, and unsigned beats signed. "floordiv" and "mod" round as Python
/// does. Functions of expressions add no op, and may be given any builder.
Term compute(Builder& builder, std::string_view function, const std::vector<Term>& operands);
std::vector<std::string_view> term_functions();

/// Casts a term to a type.
Value to_value(Builder& builder, const Term& term, ElementType type);
/// As `to_value`, but an index stays one if the type is int32.
Term convert(Builder& builder, const Term& term, ElementType type);
/// The same bits as another type of the same width.
Term reinterpret(Builder& builder, const Term& term, ElementType type);

/// An integer as an index expression, in which what was loaded from memory is bound to variables.
/// Throws InvalidInput for a float.
Expr to_index(Builder& builder, const Term& term);

}  // namespace intarsia::kernel
