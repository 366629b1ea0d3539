#pragma once

#include "ir/function.h"

namespace intarsia::ir {

/// Throws InternalError, quoting the op and the rule that it breaks, unless:
/// - every op belongs to `dialect` and keeps the rules of its kind;
/// - every value and variable is defined before its use, in an enclosing block;
/// - no variable has the name of another in scope;
/// - every map goes from its op's axes to its operand's.
void verify(const Function& function, const Dialect& dialect);

}  // namespace intarsia::ir
