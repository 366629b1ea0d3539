#pragma once

#include "kernel/builder.h"
#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Makes every gemm add to a fragment of at least 32 bits. The fragment itself is widened, so that it is
/// rounded only when it is read, unless a gemm also takes it as a factor.
Function widen_sums(const Function& kernel);

/// Adds a translated gemm, which then works on a new fragment that is copied from its old sums and back.
void add_staged(Builder& builder, Op gemm);

}  // namespace intarsia::kernel
