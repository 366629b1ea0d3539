#pragma once

#include "graph/ops.h"

namespace intarsia::plan {

/// Holds tensors of 8-bit codes in the type that a processor's integer products take. A code that changes
/// between signed and unsigned bytes moves by 128, and so does its zero point.
///
/// The conversion is made where the codes are computed, and views, concatenations and maxima pass the
/// converted codes on. So it joins an epilogue, and the original tensor is left dead.
class Carriers {
 public:
  Carriers(ir::Builder& builder, ElementType type) : builder_(builder), type_(type) {}

  /// Call this for each tensor of codes in the graph's order, which keeps the recursion shallow.
  ir::Value of(const ir::Value& codes);

 private:
  ir::Builder& builder_;
  ElementType type_;
  ir::ValueMap<ir::Value> made_;
};

inline bool is_byte_code(ElementType type) { return type == ElementType::U8 || type == ElementType::I8; }

/// Codes or zero points in another type, element by element.
ir::Value convert_codes(ir::Builder& builder, const ir::Value& codes, ElementType type);

}  // namespace intarsia::plan
