#include "intarsia/element_type.h"

#include <algorithm>
#include <array>

namespace intarsia {
namespace {

// In the order of the enumeration.
constexpr auto kElementTypes = std::to_array<ElementInfo>({
    {ElementType::Bool, "bool", "bool", ElementKind::Bool, 8},
    {ElementType::I8, "int8", "i8", ElementKind::Signed, 8},
    {ElementType::U8, "uint8", "u8", ElementKind::Unsigned, 8},
    {ElementType::I16, "int16", "i16", ElementKind::Signed, 16},
    {ElementType::U16, "uint16", "u16", ElementKind::Unsigned, 16},
    {ElementType::I32, "int32", "i32", ElementKind::Signed, 32},
    {ElementType::U32, "uint32", "u32", ElementKind::Unsigned, 32},
    {ElementType::I64, "int64", "i64", ElementKind::Signed, 64},
    {ElementType::U64, "uint64", "u64", ElementKind::Unsigned, 64},
    {ElementType::F32, "float32", "f32", ElementKind::Float, 32},
    {ElementType::F64, "float64", "f64", ElementKind::Float, 64},
    {ElementType::F16, "float16", "f16", ElementKind::Float, 16},
    {ElementType::BF16, "bfloat16", "bf16", ElementKind::Float, 16},
});

std::optional<ElementType> find_where(const auto& matches) {
  const auto* row = std::ranges::find_if(kElementTypes, matches);
  return row == kElementTypes.end() ? std::nullopt : std::optional(row->type);
}

}  // namespace

const ElementInfo& info(ElementType type) { return kElementTypes.at(static_cast<size_t>(type)); }

std::optional<ElementType> find_element_type(std::string_view name) {
  return find_where([&](const ElementInfo& row) { return row.name == name || row.short_name == name; });
}

std::optional<ElementType> find_element_type(ElementKind kind, int bits) {
  return find_where([&](const ElementInfo& row) { return row.kind == kind && row.bits == bits; });
}

}  // namespace intarsia
