#pragma once

#include "ir/op.h"
#include "machine/cpu.h"

namespace intarsia::plan {

/// Whether `dot` is exact for these weights, which are in its type or are int8 that it widens.
bool takes_weights(const machine::Dot& dot, const ir::Op& weights);

}  // namespace intarsia::plan
