#pragma once

#include <filesystem>

#include "intarsia/tensor.h"

/// NumPy's file format for one array.
namespace intarsia::cli {

/// Accepts either byte order, and either C or Fortran order.
Tensor read_npy(const std::filesystem::path& path);

void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace intarsia::cli
