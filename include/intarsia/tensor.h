#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "intarsia/element_type.h"

namespace intarsia {

/// A dense row-major array in host memory. Copies of a Tensor share its elements.
class Tensor {
 public:
  Tensor() = default;

  /// Allocates uninitialised elements, aligned to a cache line.
  Tensor(ElementType type, std::vector<int64_t> shape);

  /// Refers to existing elements, which `data` keeps alive if it owns them.
  Tensor(ElementType type, std::vector<int64_t> shape, std::shared_ptr<void> data);

  ElementType type() const { return type_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t size() const { return size_; }
  const std::shared_ptr<void>& data() const { return data_; }

  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(data_.get()), static_cast<size_t>(byte_size(type_, size_))};
  }

  /// `T` is the C++ type of `type()`, or uint8_t for bool.
  template <class T>
  std::span<T> elements() const {
    return {static_cast<T*>(data_.get()), static_cast<size_t>(size_)};
  }

 private:
  ElementType type_ = ElementType::F32;
  std::vector<int64_t> shape_;
  int64_t size_ = 0;
  std::shared_ptr<void> data_;
};

}  // namespace intarsia
