#pragma once

#include <cstdint>

#include "intarsia/element_type.h"
#include "support/error.h"
#include "support/half.h"

namespace intarsia {

/// Calls `body` with a zero of the C++ type that stores `type`.
template <class Body>
decltype(auto) dispatch(ElementType type, const Body& body) {
  switch (type) {
    case ElementType::I8:
      return body(int8_t{});
    case ElementType::Bool:
    case ElementType::U8:
      return body(uint8_t{});
    case ElementType::I16:
      return body(int16_t{});
    case ElementType::U16:
      return body(uint16_t{});
    case ElementType::I32:
      return body(int32_t{});
    case ElementType::U32:
      return body(uint32_t{});
    case ElementType::I64:
      return body(int64_t{});
    case ElementType::U64:
      return body(uint64_t{});
    case ElementType::F32:
      return body(float{});
    case ElementType::F64:
      return body(double{});
    case ElementType::F16:
      return body(Float16{});
    case ElementType::BF16:
      return body(BFloat16{});
  }
  fail("unknown element type {}", static_cast<int>(type));
}

}  // namespace intarsia
