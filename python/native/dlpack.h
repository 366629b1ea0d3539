#pragma once

#include <nanobind/ndarray.h>

#include <optional>

#include "intarsia/tensor.h"
#include "objects.h"

namespace intarsia::python {

/// The tensor in a DLPack capsule. The capsule is left unconsumed, so it keeps the memory alive.
class Exported {
 public:
  /// Throws InvalidInput for a type or a kind of device that kernels do not know.
  explicit Exported(nb::object capsule);

  const nb::object& capsule() const { return capsule_; }
  ElementType type() const { return type_; }
  bool is_read_only() const { return is_read_only_; }
  /// The number of its CUDA device, unless it is in the host's memory.
  std::optional<int> gpu() const { return gpu_; }

  void* data() const { return static_cast<std::byte*>(tensor_->data) + tensor_->byte_offset; }
  std::span<const int64_t> shape() const { return {tensor_->shape, static_cast<size_t>(tensor_->ndim)}; }
  /// In elements. Empty if the producer gave none, which means row-major.
  std::span<const int64_t> strides() const {
    return {tensor_->strides, tensor_->strides ? shape().size() : 0};
  }

  /// Does not own its elements. Throws InvalidInput unless they are dense and row-major.
  Tensor dense() const;

 private:
  nb::object capsule_;
  const nb::dlpack::dltensor* tensor_ = nullptr;
  ElementType type_ = ElementType::F32;
  bool is_read_only_ = false;
  std::optional<int> gpu_;
};

}  // namespace intarsia::python
