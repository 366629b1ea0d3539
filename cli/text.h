#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "intarsia/model.h"

/// Names come from the model, which is untrusted, so they pass through here on their way out.
namespace intarsia::cli {

/// Spells out control characters and bytes that are not UTF-8, so that the text cannot steer a terminal.
std::string one_line(std::string_view text);
/// The same, but line breaks stay.
std::string printable(std::string_view text);

/// "x: float32[1, 3, 224, 224]"
std::string describe(std::string_view name, const Tensor& tensor);

/// A distinct and harmless file name for each tensor, as close to its own name as may be.
std::vector<std::string> npy_file_names(const std::vector<TensorInfo>& tensors);

}  // namespace intarsia::cli
