#include "kernel/passes/expand_halves.h"

#include "ir/rewriter.h"
#include "kernel/builder.h"

namespace intarsia::kernel {
namespace {

using enum ElementType;
using enum Scalar;

constexpr int64_t kMagnitude = 0x7fff'ffff;
constexpr int64_t kInfinityBits = 0x7f80'0000;

class HalfExpander {
 public:
  explicit HalfExpander(Builder& builder) : builder_(builder) {}

  /// bfloat16 is the upper half of a float32. No target lacks the same for float16.
  Value widen(const Value& x) {
    return bitcast(with(ShiftLeft, builder_.cast(bitcast(x, U16), U32), 16), F32);
  }

  Value narrow(const Value& x, ElementType type) {
    const Value bits = bitcast(x, U32);
    const Value magnitude = with(And, bits, kMagnitude);
    const Value number = type == BF16 ? drop_bits(magnitude, 16) : to_float16(x, magnitude);
    const Value chosen =
        builder_.apply(Select, {with(LessEqual, magnitude, kInfinityBits), number, word(0x7fff)});
    return bitcast(
        builder_.cast(builder_.apply(Or, {chosen, with(And, with(ShiftRight, bits, 16), 0x8000)}), U16),
        type);
  }

 private:
  Value word(int64_t value) { return builder_.scalar(U32, ir::Number{.integer = value}); }
  Value with(Scalar function, const Value& x, int64_t value) {
    return builder_.apply(function, {x, word(value)});
  }
  Value bitcast(const Value& x, ElementType type) { return builder_.apply(Bitcast, {x}, type); }

  Value drop_bits(const Value& x, int count) {
    const Value is_odd = with(And, with(ShiftRight, x, count), 1);
    return with(ShiftRight, builder_.apply(Add, {with(Add, x, (1 << (count - 1)) - 1), is_odd}), count);
  }

  Value to_float16(const Value& x, const Value& magnitude) {
    constexpr int64_t kRebias = (127 - 15) << 23;
    const Value normal = with(Min, drop_bits(with(Subtract, magnitude, kRebias), 13), 0x7c00);
    const Value steps = builder_.apply(
        Round, {builder_.apply(Multiply, {builder_.apply(Abs, {x}), builder_.scalar(F32, 0x1p24)})});
    return builder_.apply(Select,
                          {with(Less, magnitude, kRebias + (1 << 23)), builder_.cast(steps, U32), normal});
  }

  Builder& builder_;
};

}  // namespace

Function expand_halves(const Function& kernel, bool (*is_native)(ElementType from, ElementType to)) {
  Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& op) {
    if (!op->is(kApply, Cast)) return rewriter.copy(op);
    const ElementType from = op->operand(0)->element();
    const ElementType to = op->element();
    Value x = rewriter[op->operand(0)];
    if (is_half(from)) x = is_native(from, F32) ? builder.cast(x, F32) : HalfExpander(builder).widen(x);
    if (!is_half(to)) return builder.cast(x, to);
    x = builder.cast(x, F32);
    return is_native(F32, to) ? builder.cast(x, to) : HalfExpander(builder).narrow(x, to);
  });
}

}  // namespace intarsia::kernel
