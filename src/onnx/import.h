#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "intarsia/options.h"
#include "intarsia/tensor.h"
#include "ir/function.h"

namespace intarsia::onnx {

struct ImportOptions {
  /// The model's file, beside which its external data lies. Without it, external data is an error.
  std::optional<std::filesystem::path> path;
  /// The rest are as in CompileOptions.
  std::map<std::string, std::vector<int64_t>> shapes;
  std::vector<std::string> outputs;
  Layouts layouts;
  IoLayouts io_layouts;
};

struct ImportedModel {
  ir::Function graph;
  /// The files of external data that were read, as the model names them: relative to its folder.
  std::vector<std::filesystem::path> external_files;
};

/// Translates a serialised ModelProto. The graph refers to none of `bytes`.
ImportedModel import_model(std::span<const std::byte> bytes, const ImportOptions& options);

/// Reads a serialised TensorProto.
Tensor import_tensor(std::span<const std::byte> bytes);

}  // namespace intarsia::onnx
