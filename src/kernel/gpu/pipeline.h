#pragma once

#include "kernel/tile/ops.h"
#include "machine/gpu.h"

namespace intarsia::kernel {

/// Makes each pipeline a serial loop, in which the copies from the arguments run `stages - 1` iterations
/// ahead of the rest. Their buffers gain an axis for the stages.
///
///     barrier;  for (s < 2) async { copy s }
///     for (k < n) { wait {1};  barrier;  async { copy k + 2 }  compute k }
///
/// A copy is any spread loop that reads only inputs and fills one shared buffer, which is used nowhere but
/// later in the iteration.
Function pipeline(const Function& kernel, const machine::Gpu& gpu, int64_t most_stages);

}  // namespace intarsia::kernel
