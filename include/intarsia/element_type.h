#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace intarsia {

/// Saved programs hold these numbers, so new types go at the end.
enum class ElementType : uint8_t { Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, F16, BF16 };

enum class ElementKind : uint8_t { Bool, Signed, Unsigned, Float };

struct ElementInfo {
  ElementType type;
  std::string_view name;        ///< As NumPy spells it: "float32".
  std::string_view short_name;  ///< As the IR spells it: "f32".
  ElementKind kind;
  int bits;  ///< The width in memory. A bool takes a byte that holds 0 or 1.
};

const ElementInfo& info(ElementType type);

/// Accepts either spelling of the name.
std::optional<ElementType> find_element_type(std::string_view name);
/// A float of 16 bits is float16.
std::optional<ElementType> find_element_type(ElementKind kind, int bits);

inline bool is_float(ElementType type) { return info(type).kind == ElementKind::Float; }

inline bool is_half(ElementType type) { return is_float(type) && info(type).bits == 16; }

/// The bytes that `count` elements take.
inline int64_t byte_size(ElementType type, int64_t count = 1) { return (count * info(type).bits + 7) / 8; }

}  // namespace intarsia
