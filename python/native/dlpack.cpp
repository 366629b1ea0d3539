#include "dlpack.h"

#include <fmt/ranges.h>

#include "support/error.h"

namespace intarsia::python {
namespace {

/// DLPack's DLManagedTensorVersioned. An unversioned capsule starts with its tensor.
struct Versioned {
  uint32_t major, minor;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

constexpr const char* kVersioned = "dltensor_versioned";
constexpr uint64_t kReadOnly = 1;

std::optional<ElementType> element_type(const nb::dlpack::dtype& type) {
  using enum nb::dlpack::dtype_code;
  if (type.lanes != 1) return std::nullopt;
  switch (static_cast<nb::dlpack::dtype_code>(type.code)) {
    case Int:
      return find_element_type(ElementKind::Signed, type.bits);
    case UInt:
      return find_element_type(ElementKind::Unsigned, type.bits);
    case Float:
      return find_element_type(ElementKind::Float, type.bits);
    case Bfloat:
      return ElementType::BF16;
    case Bool:
      return ElementType::Bool;
    default:
      return std::nullopt;
  }
}

}  // namespace

Exported::Exported(nb::object capsule) : capsule_(std::move(capsule)) {
  if (PyCapsule_IsValid(capsule_.ptr(), kVersioned)) {
    const auto* versioned = static_cast<const Versioned*>(PyCapsule_GetPointer(capsule_.ptr(), kVersioned));
    check<InvalidInput>(versioned->major == 1, "got a tensor of DLPack {}, not 1", versioned->major);
    tensor_ = &versioned->tensor;
    is_read_only_ = (versioned->flags & kReadOnly) != 0;
  } else {
    tensor_ = static_cast<const nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule_.ptr(), "dltensor"));
    if (!tensor_) throw nb::python_error();
  }

  const std::optional<ElementType> type = element_type(tensor_->dtype);
  check<InvalidInput>(type.has_value(), "got an unsupported type, of DLPack code {} and {} bits",
                      tensor_->dtype.code, tensor_->dtype.bits);
  type_ = *type;

  const auto [kind, number] = tensor_->device;
  if (kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value) gpu_ = number;
  check<InvalidInput>(gpu_ || kind == nb::device::cpu::value || kind == nb::device::cuda_host::value,
                      "got a tensor that is neither on the CPU nor on a CUDA device");
}

Tensor Exported::dense() const {
  const Tensor tensor(type_, {shape().begin(), shape().end()},
                      std::shared_ptr<void>(std::shared_ptr<void>(), data()));
  int64_t stride = 1;
  for (size_t axis = strides().size(); tensor.size() > 0 && axis-- > 0; stride *= shape()[axis]) {
    if (shape()[axis] == 1 || strides()[axis] == stride) continue;
    fail<InvalidInput>("a tensor on a GPU must be contiguous, but this has shape [{}] and strides [{}]",
                       fmt::join(shape(), ", "), fmt::join(strides(), ", "));
  }
  return tensor;
}

}  // namespace intarsia::python
