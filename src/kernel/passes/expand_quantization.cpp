#include "kernel/passes/expand_quantization.h"

#include "ir/constant.h"
#include "ir/rewriter.h"
#include "kernel/builder.h"

namespace intarsia::kernel {
namespace {

using enum Scalar;
using enum ElementType;

/// Adding this rounds to a whole number, and leaves it in the low bits.
constexpr double kShifter = 0x1.8p23;

class Expander {
 public:
  explicit Expander(const Function& kernel) : builder_(kernel) {}

  Function run(const Function& kernel) {
    return rewrite(kernel, builder_, [&](ir::Rewriter& rewriter, const Value& op) {
      if (op->is(kApply, Cast) && op->element() == I16 && op->operand(0)->is(kApply, Quantize) &&
          op->operand(0)->element() != U16)
        return narrow(roundings_.at(rewriter[op->operand(0)]), I16);
      if (!op->is(kApply, Quantize) && !op->is(kApply, Dequantize)) return rewriter.copy(op);
      return (this->*(op->variant == Quantize ? &Expander::quantize : &Expander::dequantize))(
          rewriter[op->operand(0)], rewriter[op->operand(1)], rewriter[op->operand(2)]);
    });
  }

 private:
  /// What an integer was made from: `shifted - kShifter + zero`.
  struct Rounding {
    Value shifted, zero;
  };

  Value apply(Scalar function, const Values& operands) { return builder_.apply(function, operands); }
  Value apply_unless(double neutral, Scalar function, const Value& a, const Value& b) {
    return uniform_value(b) == neutral ? a : apply(function, {a, builder_.cast(b, a->element())});
  }

  Value quantize(const Value& x, const Value& scale, const Value& zero) {
    const ElementType type = zero->element();
    const auto limit = [&](Scalar reduction) {
      const Value code = builder_.scalar(F32, static_cast<double>(identity_of(reduction, type).integer));
      return apply_unless(0, Subtract, code, zero);
    };
    const Value least = limit(Max);
    const Value greatest = limit(Min);
    // Each selection is one instruction, and the first also turns NaN into a number.
    Value steps = apply_unless(1, Divide, x, scale);
    steps = apply(Select, {apply(Less, {least, steps}), steps, least});
    steps = apply(Select, {apply(Less, {steps, greatest}), steps, greatest});
    return narrow({apply(Add, {steps, builder_.scalar(F32, kShifter)}), zero}, type);
  }

  /// The shifter's low 16 bits are zeros.
  Value narrow(const Rounding& rounding, ElementType type) {
    Value code = builder_.cast(
        apply_unless(0, Add, builder_.apply(Bitcast, {rounding.shifted}, I32), rounding.zero), type);
    roundings_.insert_or_assign(code, rounding);
    return code;
  }

  /// `code - zero` as a float32, if the code was rounded in this kernel.
  Value recall(const Value& code, const Value& zero) {
    const auto found = roundings_.find(code);
    if (found == roundings_.end() || !uniform_value(zero) ||
        uniform_value(zero) != uniform_value(found->second.zero))
      return nullptr;
    return apply(Subtract, {found->second.shifted, builder_.scalar(F32, kShifter)});
  }

  Value dequantize(const Value& code, const Value& scale, const Value& zero) {
    Value steps = recall(code, zero);
    if (!steps) {
      const Value wide = builder_.cast(code, info(code->element()).bits < 32 ? I32 : scale->element());
      steps = apply_unless(0, Subtract, wide, zero);
    }
    return apply_unless(1, Multiply, builder_.cast(steps, scale->element()), scale);
  }

  Builder builder_;
  ir::ValueMap<Rounding> roundings_;
};

}  // namespace

Function expand_quantization(const Function& kernel) { return Expander(kernel).run(kernel); }

}  // namespace intarsia::kernel
