// The table of scalar functions.

#include "ir/scalar.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"

namespace intarsia::ir {
namespace {

using index::Expr;

// A row's formula names the operands a, b and c.
#define FORMULA(Operand, Result, ...)                                                                \
  []([[maybe_unused]] Operand a, [[maybe_unused]] Operand b, [[maybe_unused]] Operand c) -> Result { \
    return __VA_ARGS__;                                                                              \
  }
#define REAL(...) FORMULA(double, double, __VA_ARGS__)
#define INTEGER(...) FORMULA(Wide, Wide, __VA_ARGS__)
#define NUMERIC(...) REAL(__VA_ARGS__), INTEGER(__VA_ARGS__)
#define SYMBOLIC(...)                                                                                   \
  [](const index::Exprs& in) {                                                                          \
    return FORMULA(const Expr&, std::optional<Expr>, __VA_ARGS__)(in[0], in[in.size() > 1], in.back()); \
  }

/// Only the low 64 bits of a result count, and unsigned arithmetic finds them without overflow.
constexpr Wide wrapping_product(Wide a, Wide b) {
  return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
}

std::optional<Expr> truncating_quotient(const Expr& a, const Expr& b) {
  if (b == 0 || !provably_nonnegative(b)) return std::nullopt;
  return select(a, a / b, -(-a / b));
}

std::optional<Expr> on_bits(const Expr& a, const Expr& b, const Expr& result) {
  if (!provably_within(a, 2) || !provably_within(b, 2)) return std::nullopt;
  return result;
}

using enum Scalar;
using enum Signature;

constexpr std::array kFunctions = std::to_array<ScalarFunction>({
    {Add, "add", 2, Same, NUMERIC(a + b), SYMBOLIC(a + b)},
    {Subtract, "subtract", 2, Same, NUMERIC(a - b), SYMBOLIC(a - b)},
    {Multiply, "multiply", 2, Same, REAL(a * b), INTEGER(wrapping_product(a, b)), SYMBOLIC(a * b)},
    {Divide, "divide", 2, Same, REAL(a / b), INTEGER(b == 0 ? 0 : a / b),
     SYMBOLIC(truncating_quotient(a, b))},
    {MultiplyAdd, "multiply_add", 3, Same, REAL(std::fma(a, b, c)), INTEGER(wrapping_product(a, b) + c)},
    {Negate, "negate", 1, Same, NUMERIC(-a), SYMBOLIC(-a)},
    {Abs, "abs", 1, Same, REAL(std::abs(a)), INTEGER(a < 0 ? -a : a), SYMBOLIC(max(a, -a))},
    {Min, "min", 2, Same, REAL(b < a || std::isnan(b) ? b : a), INTEGER(std::min(a, b)), SYMBOLIC(min(a, b))},
    {Max, "max", 2, Same, REAL(b > a || std::isnan(b) ? b : a), INTEGER(std::max(a, b)), SYMBOLIC(max(a, b))},
    {Floor, "floor", 1, Same, REAL(std::floor(a)), nullptr},
    {Ceil, "ceil", 1, Same, REAL(std::ceil(a)), nullptr},
    {Round, "round", 1, Same, REAL(std::nearbyint(a)), nullptr},
    {Sqrt, "sqrt", 1, Same, REAL(std::sqrt(a)), nullptr},
    {Exp, "exp", 1, Same, REAL(std::exp(a)), nullptr},
    {Exp2, "exp2", 1, Same, REAL(std::exp2(a)), nullptr},
    {Log, "log", 1, Same, REAL(std::log(a)), nullptr},
    {Sin, "sin", 1, Same, REAL(std::sin(a)), nullptr},
    {Cos, "cos", 1, Same, REAL(std::cos(a)), nullptr},
    {Erf, "erf", 1, Same, REAL(std::erf(a)), nullptr},
    {Tanh, "tanh", 1, Same, REAL(std::tanh(a)), nullptr},
    {Equal, "equal", 2, Comparison, NUMERIC(a == b), SYMBOLIC(select(equality(a, b), 1, 0))},
    {Less, "less", 2, Comparison, NUMERIC(a < b), SYMBOLIC(select(a - b, 0, 1))},
    {LessEqual, "less_equal", 2, Comparison, NUMERIC(a <= b), SYMBOLIC(select(b - a, 1, 0))},
    {And, "and", 2, Same, nullptr, INTEGER(a & b), SYMBOLIC(on_bits(a, b, min(a, b)))},
    {Or, "or", 2, Same, nullptr, INTEGER(a | b), SYMBOLIC(on_bits(a, b, max(a, b)))},
    {Xor, "xor", 2, Same, nullptr, INTEGER(a ^ b), SYMBOLIC(on_bits(a, b, max(a - b, b - a)))},
    {ShiftLeft, "shift_left", 2, Same, nullptr, INTEGER(wrapping_product(a, Wide{1} << b))},
    {ShiftRight, "shift_right", 2, Same, nullptr, INTEGER(a >> b)},
    {Select, "select", 3, Selection, NUMERIC(a != 0 ? b : c), SYMBOLIC(select(a - 1, b, c))},
    {Quantize, "quantize", 3, ToCode, nullptr, nullptr},
    {Dequantize, "dequantize", 3, FromCode, nullptr, nullptr},
    {Cast, "cast", 1, Conversion, NUMERIC(a)},
    {Bitcast, "bitcast", 1, Conversion, NUMERIC(a)},
});

static_assert(std::ranges::is_sorted(kFunctions, {}, &ScalarFunction::id) &&
              kFunctions.size() == static_cast<size_t>(Bitcast) + 1);

bool takes(const ScalarFunction& function, ElementType type) {
  if (is_half(type)) return function.signature == Conversion || function.signature == Selection;
  if (is_float(type)) return function.real != nullptr;
  const bool is_logic = function.id == And || function.id == Or || function.id == Xor || function.id == Min ||
                        function.id == Max || function.signature != Same;
  return function.integer != nullptr && (type != ElementType::Bool || is_logic);
}

ElementType quantization_type(Signature signature, std::span<const ElementType> operands) {
  const ElementInfo& scale = info(operands[1]);
  const ElementInfo& code = info(operands[2]);
  const bool is_integer = code.kind == ElementKind::Signed || code.kind == ElementKind::Unsigned;
  check<InvalidInput>(is_integer && code.bits <= (signature == ToCode ? 16 : 32),
                      "{} is not a quantised type", code.name);
  const bool is_scale =
      scale.type == ElementType::F32 ||
      (signature == FromCode && (scale.type == ElementType::F64 || scale.type == ElementType::I32));
  check<InvalidInput>(is_scale, "a scale cannot be {}", scale.name);
  const ElementInfo& partner = signature == ToCode ? scale : code;
  check<InvalidInput>(operands[0] == partner.type, "the {} is {}, and the data {}",
                      signature == ToCode ? "scale" : "zero point", partner.name, info(operands[0]).name);
  return signature == ToCode ? code.type : scale.type;
}

}  // namespace

const ScalarFunction& describe(Scalar function) { return kFunctions.at(static_cast<size_t>(function)); }

std::vector<std::string_view> scalar_names() {
  std::vector<std::string_view> names(kFunctions.size());
  std::ranges::transform(kFunctions, names.begin(), &ScalarFunction::name);
  return names;
}

ElementType result_type(Scalar function, std::span<const ElementType> operands,
                        std::optional<ElementType> requested) {
  const ScalarFunction& row = describe(function);
  check<InvalidInput>(operands.size() == row.arity, "{} takes {} operands, not {}", row.name, row.arity,
                      operands.size());
  if (row.signature == ToCode || row.signature == FromCode) return quantization_type(row.signature, operands);
  const ElementType type = operands.back();
  check<InvalidInput>(takes(row, type), "{} does not take {}", row.name, info(type).name);
  for (size_t i = 0; i < operands.size(); ++i) {
    const ElementType expected = row.signature == Selection && i == 0 ? ElementType::Bool : type;
    check<InvalidInput>(operands[i] == expected, "{} got {} where it needs {}", row.name,
                        info(operands[i]).name, info(expected).name);
  }
  if (row.signature != Conversion) return row.signature == Comparison ? ElementType::Bool : type;
  check(requested.has_value(), "{} needs a result type", row.name);
  const bool keeps_bits =
      info(*requested).bits == info(type).bits && type != ElementType::Bool && requested != ElementType::Bool;
  check<InvalidInput>(function == Cast || keeps_bits, "bitcast needs numbers of one width");
  return *requested;
}

}  // namespace intarsia::ir
