#include "plan/carriers.h"

#include "graph/evaluate.h"

namespace intarsia::plan {
namespace {

using ir::Scalar;
using ir::Value;

/// A function of `x`, and of a scalar if one is given.
Value apply(ir::Builder& builder, Scalar function, const Value& x, ElementType type,
            const Value& scalar = nullptr) {
  const ir::Variables axes = index::make_axes(x->shape());
  ir::Op op{&graph::kElementwise,
            function,
            {type, x->shape()},
            axes,
            {{x, ir::IndexMap::identity(axes)}},
            {},
            {},
            x->origins};
  if (scalar) op.operands.push_back({scalar, ir::IndexMap{axes, {}, {}}});
  if (!x->is(ir::kConstant)) return builder.add(std::move(op));
  // At once, so that a zero point of 0 shows.
  std::vector<Tensor> operands;
  for (const ir::Operand& operand : op.operands) operands.push_back(operand.value->get<Tensor>());
  return builder.constant(graph::evaluate(op, operands));
}

}  // namespace

Value convert_codes(ir::Builder& builder, const Value& codes, ElementType type) {
  if (codes->element() == type) return codes;
  Value cast = apply(builder, Scalar::Cast, codes, type);
  if (!is_byte_code(type)) return cast;
  return apply(builder, Scalar::Xor, cast, type, builder.scalar(type, type == ElementType::U8 ? 128 : -128));
}

Value Carriers::of(const Value& codes) {
  if (codes->element() == type_) return codes;
  if (made_.contains(codes)) return made_.at(codes);
  const bool passes_codes = codes->is(graph::kView) || codes->is(graph::kConcat) || codes->is(graph::kPin) ||
                            codes->is(graph::kReduce, Scalar::Max);
  if (!passes_codes) return made_[codes] = convert_codes(builder_, codes, type_);
  ir::Op op = *codes;
  op.type.element = type_;
  for (ir::Operand& operand : op.operands) operand.value = of(operand.value);
  const Value carried = builder_.add(std::move(op));
  if (!codes->is(graph::kReduce) || is_byte_code(type_)) return made_[codes] = carried;
  // The maximum of nothing is the least code, and not the least value of the wider type.
  return made_[codes] = apply(builder_, Scalar::Max, carried, type_,
                              builder_.scalar(type_, identity_of(Scalar::Max, codes->element())));
}

}  // namespace intarsia::plan
