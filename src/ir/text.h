#pragma once

#include <string>
#include <string_view>

#include "ir/function.h"

/// The text form of both IRs. Sizes and requirements come first, then an op on each line:
///
///     size n "batch"
///     size m = n + 1
///     require n >= 2 "too short" (n)
///     %1: f32[n] = name.variant (i < n, k < 3) %0[i + k - 1 if i + k >= 1], %0 {payload} from "node"
///
/// Each part after the name is there only if the op has it, and regions follow in braces.
namespace intarsia::ir {

/// `f32[n, 3]`
std::string to_string(const Type& type);

/// Constants of more than 64 elements are written as `{...}`, which `parse` refuses.
std::string to_string(const Function& function);

/// The line of one op, with the names that `to_string(function)` uses.
std::string to_string(const Function& function, const Value& op);

/// The names, such as `%3`, that `to_string(function)` gives to values.
ValueMap<std::string> value_names(const Function& function);

/// Reads and verifies a function. Throws InvalidInput if the text does not follow the grammar.
Function parse(std::string_view text, const Dialect& dialect);

}  // namespace intarsia::ir
