#include "intarsia/tensor.h"

#include <new>

#include "support/arithmetic.h"
#include "support/error.h"

namespace intarsia {
namespace {

constexpr std::align_val_t kCacheLine{64};

}  // namespace

Tensor::Tensor(ElementType type, std::vector<int64_t> shape) : Tensor(type, std::move(shape), nullptr) {
  data_ = {::operator new(bytes().size(), kCacheLine),
           [](void* data) { ::operator delete(data, kCacheLine); }};
}

Tensor::Tensor(ElementType type, std::vector<int64_t> shape, std::shared_ptr<void> data)
    : type_(type), shape_(std::move(shape)), size_(1), data_(std::move(data)) {
  for (const int64_t extent : shape_) {
    check<InvalidInput>(extent >= 0, "a tensor has the negative size {}", extent);
    size_ = checked_mul(size_, extent);
  }
  checked_mul(size_, info(type).bits);
}

}  // namespace intarsia
