#include "kernel/gpu/convert_bit_fields.h"

#include "ir/rewriter.h"
#include "kernel/builder.h"

namespace intarsia::kernel {
namespace {

using enum Scalar;

constexpr int64_t kLargestField = 255;
constexpr int kFractionBits = 23;

/// The last operand of a function, if it is a small constant.
std::optional<int64_t> small_operand(const Value& value, Scalar function) {
  if (!value->is(kApply, function)) return std::nullopt;
  const Value& last = value->operand(1)->is(kBroadcast) ? value->operand(1)->operand(0) : value->operand(1);
  const int64_t number = last->is(kConstant) ? ir::to_numbers(last->get<Tensor>())[0].integer : -1;
  return number >= 0 && number <= kLargestField ? std::optional(number) : std::nullopt;
}

Value convert(Builder& builder, const Value& integer) {
  const ElementType type = integer->element();
  const auto zero_point = type == ElementType::I32 ? small_operand(integer, Subtract) : std::nullopt;
  const Value field = zero_point ? integer->operand(0) : integer;
  if (is_float(type) || info(type).bits != 32 || !small_operand(field, And)) return nullptr;

  const auto with = [&](Scalar function, const Value& a, const Value& b) {
    return builder.apply(function, {a, b});
  };
  const auto number = [&](int value) { return builder.scalar(type, value); };
  const auto as_real = [&](const Value& bits) { return builder.apply(Bitcast, {bits}, ElementType::F32); };
  // Only half a word fits under the exponent. All that follows from the shift folds away once that is
  // constant.
  const bool is_shifted = field->operand(0)->is(kApply, ShiftRight);
  const Value shift = is_shifted ? field->operand(0)->operand(1) : number(0);
  const Value half = with(ShiftRight, is_shifted ? field->operand(0)->operand(0) : field->operand(0),
                          with(And, shift, number(16)));
  const Value position = with(And, shift, number(15));
  const Value power =
      with(ShiftLeft, with(Subtract, number(127 + kFractionBits), position), number(kFractionBits));
  const Value sum = as_real(with(Or, with(And, half, with(ShiftLeft, field->operand(1), position)), power));
  return with(Subtract, sum,
              with(Add, as_real(power),
                   builder.scalar(ElementType::F32, static_cast<double>(zero_point.value_or(0)))));
}

}  // namespace

Function convert_bit_fields(const Function& kernel) {
  Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& op) {
    const Value converted = op->is(kApply, Cast) && op->element() == ElementType::F32
                                ? convert(builder, rewriter[op->operand(0)])
                                : nullptr;
    return converted ? converted : rewriter.copy(op);
  });
}

}  // namespace intarsia::kernel
