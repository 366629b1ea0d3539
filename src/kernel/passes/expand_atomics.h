#pragma once

#include "kernel/builder.h"

namespace intarsia::kernel {

/// Replaces each atomic that is not native by a loop that tries to swap in the new value, until no other
/// thread came between.
Function expand_atomics(const Function& kernel, bool (*is_native)(Scalar function, ElementType type));

/// Adds such a loop, which changes an element by any function. Returns what the element was.
Value update_by_swapping(Builder& builder, const Place& place, const Value& mask,
                         const std::function<Value(const Value&)>& change);
/// What an atomic makes of the element `old`.
Value combine(Builder& builder, const Op& atomic, const Value& old);

}  // namespace intarsia::kernel
