#pragma once

#include "intarsia/tensor.h"

namespace intarsia::test {

enum class Fence : uint8_t { After, Before };

/// A copy of `tensor` that touches an unreadable page, so that a kernel that strays to that side crashes.
Tensor fenced(const Tensor& tensor, Fence fence);

}  // namespace intarsia::test
