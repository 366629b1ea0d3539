#pragma once

#include "ir/op.h"

namespace intarsia::ir {

/// The value that every element of a constant has, if there is one.
std::optional<double> uniform_value(const Value& value);

}  // namespace intarsia::ir
