#pragma once

#include <span>
#include <string>
#include <vector>

#include "intarsia/tensor.h"
#include "runtime/executor.h"

namespace intarsia::driver {

/// The JSON text of `Model::profile`.
std::string profile(const runtime::Executor& executor, std::span<const Tensor> inputs, int runs);

/// The middle one of at least one sample.
double median(std::vector<double> samples);

}  // namespace intarsia::driver
