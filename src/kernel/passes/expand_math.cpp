// The coefficients are minimax fits for relative error, on the intervals that each function states.

#include "kernel/passes/expand_math.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <ranges>

#include "ir/rewriter.h"
#include "kernel/builder.h"
#include "support/error.h"

namespace intarsia::kernel {
namespace {

using enum Scalar;
using Coefficients = std::initializer_list<double>;

constexpr int kFractionBits = 23;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
constexpr double kLn2High = 355.0 / 512;
constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

/// Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits. With 126 added, those are
/// the exponent field of 2^(n - 1), which unlike 2^n never overflows; the polynomial is doubled to match.
constexpr double kShifter = 0x1.8p23 + 126;

class Expander {
 public:
  explicit Expander(Builder& builder) : builder_(builder) {}

  /// `2^n * exp(r)`, with `|r| <= ln(2) / 2`.
  Value exp(const Value& argument) {
    const Value x = clamp(argument, -87.3, 89);
    return scaled_exp(
        apply(MultiplyAdd, {x, real(std::numbers::log2e), real(kShifter)}), [&](const Value& n) {
          return apply(MultiplyAdd, {n, real(-kLn2Low), apply(MultiplyAdd, {n, real(-kLn2High), x})});
        });
  }

  Value exp2(const Value& argument) {
    const Value x = clamp(argument, -126, 128.4);
    return scaled_exp(apply(Add, {x, real(kShifter)}), [&](const Value& n) {
      return apply(Multiply, {apply(Subtract, {x, n}), real(std::numbers::ln2)});
    });
  }

  Value sin(const Value& x) { return turned_sin(x, 0); }
  Value cos(const Value& x) { return turned_sin(x, 1); }

  /// `n * ln(2) + 2 * atanh(s)`, where `x = 2^n * m` with `m` in [sqrt(1/2), sqrt(2)), and `s = (m - 1) / (m
  /// + 1)`.
  Value log(const Value& x) {
    const Value bits = to_bits(x);
    const Value past_root = apply(Subtract, {bits, to_bits(real(std::numbers::sqrt2 / 2))});
    const Value exponent = apply(ShiftRight, {past_root, integer(kFractionBits)});
    const Value m = from_bits(apply(Subtract, {bits, apply(ShiftLeft, {exponent, integer(kFractionBits)})}));
    const Value s = apply(Divide, {apply(Subtract, {m, real(1)}), apply(Add, {m, real(1)})});
    const Value series = polynomial(apply(Multiply, {s, s}), {2, 2. / 3, 2. / 5, 2. / 7, 2. / 9});
    const Value n = builder_.apply(Cast, {exponent}, ElementType::F32);
    Value result = apply(MultiplyAdd, {n, real(std::numbers::ln2), apply(Multiply, {s, series})});
    result = apply(Select, {apply(Less, {x, real(kInfinity)}), result, x});
    result =
        apply(Select, {apply(Less, {x, real(0)}), real(std::numeric_limits<double>::quiet_NaN()), result});
    return apply(Select, {apply(Equal, {x, real(0)}), real(-kInfinity), result});
  }

  Value erf(const Value& x) {
    return sigmoid_curve(
        x, 3.9, {1.12837915, 0.189668372, 0.0526682771, 0.00373841003, 0.000285063197, 2.06645526e-06},
        {1, 0.501422, 0.113819589, 0.0149144049, 0.00115739089, 3.82698874e-05});
  }

  Value tanh(const Value& x) {
    return sigmoid_curve(x, 9, {0.999999979, 0.133810217, 0.00349558352, 2.06090073e-05, 1.33545585e-08},
                         {1, 0.467143373, 0.0258769646, 0.000328562733, 7.776516e-07});
  }

 private:
  Value apply(Scalar function, const Values& operands) { return builder_.apply(function, operands); }
  Value real(double value) { return builder_.scalar(ElementType::F32, value); }
  Value integer(int value) { return builder_.scalar(ElementType::I32, value); }
  Value to_bits(const Value& x) { return builder_.apply(Bitcast, {x}, ElementType::I32); }
  Value from_bits(const Value& x) { return builder_.apply(Bitcast, {x}, ElementType::F32); }

  Value clamp(const Value& x, double low, double high) {
    return apply(Min, {apply(Max, {x, real(low)}), real(high)});
  }

  /// The constant coefficient comes first.
  Value polynomial(const Value& x, Coefficients coefficients) {
    Value sum;
    for (const double coefficient : std::views::reverse(coefficients)) {
      sum = sum ? apply(MultiplyAdd, {sum, x, real(coefficient)}) : real(coefficient);
    }
    return sum;
  }

  /// `2^n * exp(rest(n))`, where `shifted` is `n + kShifter`.
  Value scaled_exp(const Value& shifted, const std::function<Value(const Value& n)>& rest) {
    const Value twice = polynomial(rest(apply(Subtract, {shifted, real(kShifter)})),
                                   {2, 1.999999892, 0.999987518, 0.333338706, 0.0837505546, 0.0166666502});
    return apply(Multiply, {twice, from_bits(apply(ShiftLeft, {to_bits(shifted), integer(kFractionBits)}))});
  }

  /// The nearest whole number of periods in `x`, and what they leave. The period is the sum of `parts`.
  std::pair<Value, Value> take_periods(Value x, Coefficients parts) {
    const double period = std::ranges::fold_left(parts, 0.0, std::plus());
    const Value n = apply(Round, {apply(Multiply, {x, real(1 / period)})});
    for (const double part : parts) x = apply(MultiplyAdd, {n, real(-part), x});
    return {n, x};
  }

  /// The sine of an angle and some quarter turns, from Taylor series on an eighth of a turn to each side.
  Value turned_sin(const Value& angle, int quarters) {
    // A float cannot count the quarters of a large angle, so that first loses most of its whole turns.
    const Value x =
        apply(Select, {apply(Less, {apply(Abs, {angle}), real(0x1p20)}), angle,
                       take_periods(angle, {0x1.921fb6p2, -0x1.777a5cp-23, -0x1.ee59dap-48}).second});
    // The leading parts are short, so that their products are exact even where they are not fused.
    const auto [n, rest] =
        take_periods(x, {0x1.92p0, 0x1.fap-12, 0x1.54p-20, 0x1.10b462p-30, -0x1.cb3b3ap-55});
    const Value r = clamp(rest, -1, 1);
    const Value square = apply(Multiply, {r, r});
    const Value quadrant = apply(Add, {builder_.cast(n, ElementType::I32), integer(quarters)});
    const auto has_bit = [&](int bit) {
      return builder_.cast(apply(And, {quadrant, integer(bit)}), ElementType::Bool);
    };
    const Value size = apply(
        Select, {has_bit(1), polynomial(square, {1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800}),
                 apply(Multiply, {r, polynomial(square, {1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880})})});
    return apply(Select, {has_bit(2), apply(Negate, {size}), size});
  }

  /// An odd function that reaches 1 at `limit`: `x * p(x^2) / q(x^2)`. Beyond the limit the quotient is held,
  /// so the product passes 1 and the clamp makes it exactly 1.
  Value sigmoid_curve(const Value& x, double limit, Coefficients p, Coefficients q) {
    const Value square = apply(Min, {apply(Multiply, {x, x}), real(limit * limit)});
    const Value quotient = apply(Divide, {polynomial(square, p), polynomial(square, q)});
    return clamp(apply(Multiply, {x, quotient}), -1, 1);
  }

  Builder& builder_;
};

using Expansion = Value (Expander::*)(const Value&);

Expansion find_expansion(Scalar function) {
  switch (function) {
    case Exp:
      return &Expander::exp;
    case Exp2:
      return &Expander::exp2;
    case Sin:
      return &Expander::sin;
    case Cos:
      return &Expander::cos;
    case Log:
      return &Expander::log;
    case Erf:
      return &Expander::erf;
    case Tanh:
      return &Expander::tanh;
    default:
      return nullptr;
  }
}

}  // namespace

Function expand_math(const Function& kernel) { return expand_math_except(kernel, {}); }

Function expand_math_except(const Function& kernel, const std::set<Scalar>& native) {
  Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& op) {
    const Expansion expand = op->is(kApply) ? find_expansion(op->variant.as<Scalar>()) : nullptr;
    if (!expand || native.contains(op->variant.as<Scalar>())) return rewriter.copy(op);
    check<Unsupported>(op->element() == ElementType::F32, "{} of {} is not supported",
                       describe(op->variant.as<Scalar>()).name, info(op->element()).name);
    return (Expander(builder).*expand)(rewriter[op->operand(0)]);
  });
}

}  // namespace intarsia::kernel
