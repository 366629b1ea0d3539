#pragma once

#include <filesystem>
#include <set>

#include "intarsia/tensor.h"
#include "onnx/model.h"

namespace intarsia::onnx {

/// Checks stored tensors and gives their elements.
///
/// A model is untrusted, so its external data must lie in or below its folder. A link may lead out of that
/// folder only to where the model's own file really is, or to the blobs of the hub cache that holds the
/// model.
class TensorLoader {
 public:
  /// Without the model's path, external data is an error.
  explicit TensorLoader(std::optional<std::filesystem::path> model_path)
      : model_path_(std::move(model_path)) {}

  /// The result shares the bytes that `stored` holds.
  Tensor load(const StoredTensor& stored);
  /// Gives each element of a narrow type a byte.
  Tensor load_narrow(const StoredTensor& stored, const NarrowType& type);

  /// Those that were read, relative to the model's folder.
  std::vector<std::filesystem::path> external_files() const { return {files_.begin(), files_.end()}; }

 private:
  Tensor load_bytes(const Tensor& outline, const StoredTensor& stored);
  Tensor load_external(const Tensor& outline, const ExternalData& entries);

  std::optional<std::filesystem::path> model_path_;
  std::set<std::filesystem::path> files_;
};

}  // namespace intarsia::onnx
