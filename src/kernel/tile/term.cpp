#include "kernel/tile/term.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <set>
#include <utility>

#include "kernel/tile/ops.h"
#include "support/text.h"

namespace intarsia::kernel {
namespace {

using enum ElementType;
using Terms = std::vector<Term>;

std::optional<int64_t> as_integer(const Term& term) {
  const auto* e = std::get_if<Expr>(&term);
  return e ? e->as_constant() : std::nullopt;
}

/// At least 0 just where the predicate holds.
Expr margin(const Predicate& predicate) {
  Expr least = predicate.always() ? 0 : predicate.conditions()[0];
  for (const Expr& condition : predicate.conditions()) least = min(least, condition);
  return least;
}

Expr as_bit(const Predicate& predicate) { return select(margin(predicate), 1, 0); }

ElementType common_type(std::span<const Term> terms) {
  const auto rank = [](ElementType type) {
    return std::tuple(is_float(type), info(type).bits, info(type).kind == ElementKind::Unsigned);
  };
  ElementType common = I32;
  for (const Term& term : terms) common = std::ranges::max(common, arithmetic_type(type_of(term)), {}, rank);
  return common;
}

/// A constant of 32 bits, such as a mask, leaves the other operands their type if that cannot change the low
/// bits.
ElementType operand_type(Scalar function, const Terms& terms) {
  using enum Scalar;
  Terms typed = terms;
  std::erase_if(typed,
                [](const Term& term) { return std::in_range<uint32_t>(as_integer(term).value_or(-1)); });
  const bool ignores_sign = std::set{Add, Subtract, Multiply, And, Or, Xor}.contains(function);
  return common_type(ignores_sign || common_type(typed) == U32 ? typed : terms);
}

/// A constant in place of a function of constants.
Value folded(Builder& builder, const Value& value) {
  if (!value->is(kApply)) return value;
  std::array<ir::Number, 3> in{};
  for (size_t i = 0; i < value->operands.size(); ++i) {
    if (!value->operand(i)->is(kConstant)) return value;
    in.at(i) = ir::to_numbers(value->operand(i)->get<Tensor>())[0];
  }
  const ir::ScalarEvaluator function(value->variant.as<Scalar>(), value->operands.back().value->element(),
                                     value->element());
  return builder.scalar(value->element(), function(in[0], in[1], in[2]));
}

/// Arithmetic on terms, which stays among expressions where it can.
class Calculator {
 public:
  explicit Calculator(Builder& builder) : builder_(builder) {}

  Term operator()(Scalar function, const Terms& in) const {
    const ir::ScalarFunction& row = describe(function);
    const bool is_logic = function == Scalar::And || function == Scalar::Or || function == Scalar::Xor;
    const bool are_bools = std::ranges::all_of(in, [](const Term& term) { return type_of(term) == Bool; });
    if (const auto folded = is_logic && are_bools ? on_conditions(function, in) : on_indices(function, in))
      return *folded;
    ElementType type = is_logic && are_bools ? Bool : operand_type(function, in);
    if (!row.integer && !is_float(type)) type = F32;
    Values operands;
    for (const Term& term : in) operands.push_back(to_value(builder_, term, type));
    return folded(builder_, builder_.apply(function, operands));
  }

  Term real(const Term& x) const { return to_value(builder_, x, common_type(Terms{x, 0.0})); }

  Term truth(const Term& x) const {
    if (const auto* e = std::get_if<Expr>(&x)) return Predicate{max(*e, -*e) - 1};
    return std::holds_alternative<Predicate>(x) ? x : to_value(builder_, x, Bool);
  }

  Term negation(const Term& x) const { return (*this)(Scalar::Xor, {truth(x), Predicate{}}); }

  Term choose(const Term& test, const Term& a, const Term& b) const {
    const Term holds = truth(test);
    const auto* predicate = std::get_if<Predicate>(&holds);
    if (predicate && std::holds_alternative<Expr>(a) && std::holds_alternative<Expr>(b))
      return select(margin(*predicate), std::get<Expr>(a), std::get<Expr>(b));
    const ElementType type = type_of(a) == type_of(b) ? type_of(a) : common_type(Terms{a, b});
    return builder_.apply(Scalar::Select, {to_value(builder_, holds, Bool), to_value(builder_, a, type),
                                           to_value(builder_, b, type)});
  }

  Term truncated_remainder(const Term& a, const Term& b) const {
    const Term quotient = (*this)(Scalar::Divide, {a, b});
    return (*this)(Scalar::Subtract, {a, (*this)(Scalar::Multiply, {truncated(quotient), b})});
  }

  Term truncated(const Term& x) const {
    return is_float(type_of(x)) ? choose((*this)(Scalar::Less, {x, 0.0}), (*this)(Scalar::Ceil, {x}),
                                         (*this)(Scalar::Floor, {x}))
                                : x;
  }

  Term floor_quotient(const Term& a, const Term& b) const {
    const auto* divisor = std::get_if<Expr>(&b);
    if (divisor && *divisor != 0 && provably_nonnegative(*divisor) && std::holds_alternative<Expr>(a))
      return std::get<Expr>(a) / *divisor;
    const ElementType type = common_type(Terms{a, b});
    Term quotient = (*this)(Scalar::Divide, {a, b});
    if (is_float(type)) return (*this)(Scalar::Floor, {quotient});
    if (info(type).kind == ElementKind::Unsigned) return quotient;
    // One less where there is a remainder, and its sign is not the divisor's.
    const Term rest = truncated_remainder(a, b);
    const Term differs = (*this)(Scalar::Less, {(*this)(Scalar::Xor, {rest, b}), Expr(0)});
    return (*this)(Scalar::Subtract, {quotient, (*this)(Scalar::And, {truth(rest), differs})});
  }

  Term power(const Term& x, const Term& y) const {
    const auto* number = std::get_if<double>(&y);
    const auto whole = number && *number == std::trunc(*number) && std::abs(*number) <= 64
                           ? std::optional(static_cast<int64_t>(*number))
                           : as_integer(y);
    const Calculator& c = *this;
    if (whole && *whole < 0) return c(Scalar::Divide, {1.0, power(x, Expr(-*whole))});
    if (whole && *whole < 2) return *whole == 1 ? x : convert(builder_, Expr(1), common_type(Terms{x}));
    if (whole)
      return c(Scalar::Multiply,
               {power(c(Scalar::Multiply, {x, x}), Expr(*whole / 2)), power(x, Expr(*whole % 2))});
    if (!is_float(common_type(Terms{x, y}))) return integer_power(x, y);
    if (as_integer(x) == 2 || (std::holds_alternative<double>(x) && std::get<double>(x) == 2))
      return c(Scalar::Exp2, {y});
    const Term is_whole = c(Scalar::Equal, {c(Scalar::Floor, {y}), y});
    const Term size =
        c(Scalar::Exp,
          {c(Scalar::Multiply, {real(y), c(Scalar::Log, {choose(is_whole, c(Scalar::Abs, {x}), x)})})});
    const Term is_odd = c(Scalar::Equal, {c(Scalar::Abs, {truncated_remainder(y, 2.0)}), 1.0});
    const Term result =
        choose(c(Scalar::And, {is_odd, c(Scalar::Less, {x, 0.0})}), c(Scalar::Negate, {size}), size);
    return choose(c(Scalar::Equal, {y, 0.0}), 1.0, result);
  }

  /// By squaring. Higher bits of the exponent would only overflow, and a negative one gives 0.
  Term integer_power(const Term& x, const Term& y) const {
    const Calculator& c = *this;
    const ElementType type = common_type(Terms{x, y});
    Term square = to_value(builder_, x, type);
    Term result = to_value(builder_, Expr(1), type);
    for (int64_t bit = 1; bit < 64; bit *= 2) {
      result = choose(c(Scalar::And, {to_value(builder_, y, type), Expr(bit)}),
                      c(Scalar::Multiply, {result, square}), result);
      square = c(Scalar::Multiply, {square, square});
    }
    return choose(
        c(Scalar::And, {c(Scalar::Less, {y, Expr(0)}), c(Scalar::Less, {Expr(1), c(Scalar::Abs, {x})})}),
        Expr(0), result);
  }

  /// The nearest power of two is taken out first, so that the result is exact for those.
  Term log_two(const Term& x) const {
    const Calculator& c = *this;
    const auto roughly = [&](const Term& y) {
      return c(Scalar::Multiply, {c(Scalar::Log, {y}), std::numbers::log2e});
    };
    const Term power = c(Scalar::Min, {c(Scalar::Max, {c(Scalar::Round, {roughly(x)}), -126.0}), 125.0});
    return c(Scalar::Add,
             {power, roughly(c(Scalar::Multiply, {x, c(Scalar::Exp2, {c(Scalar::Negate, {power})})}))});
  }

  /// `log(u) * x / (u - 1)`, with `u = 1 + x`, makes up for the rounding of the sum.
  Term log_one_plus(const Term& x) const {
    const Calculator& c = *this;
    const Term u = c(Scalar::Add, {1.0, x});
    const Term scaled =
        c(Scalar::Multiply, {c(Scalar::Log, {u}), c(Scalar::Divide, {x, c(Scalar::Subtract, {u, 1.0})})});
    return choose(c(Scalar::Or, {c(Scalar::Equal, {u, 1.0}),
                                 c(Scalar::Equal, {u, std::numeric_limits<double>::infinity()})}),
                  real(x), scaled);
  }

 private:
  static std::optional<Term> on_conditions(Scalar function, const Terms& in) {
    if (!std::holds_alternative<Predicate>(in[0]) || !std::holds_alternative<Predicate>(in[1]))
      return std::nullopt;
    Predicate a = std::get<Predicate>(in[0]);
    const auto& b = std::get<Predicate>(in[1]);
    if (function == Scalar::Or) return Predicate{max(margin(a), margin(b))};
    if (function == Scalar::Xor) return Predicate{select(margin(b), -1 - margin(a), margin(a))};
    a.require(b);
    return a;
  }

  static std::optional<Term> on_indices(Scalar function, const Terms& terms) {
    Exprs in;
    for (const Term& term : terms) {
      if (std::holds_alternative<double>(term) || std::holds_alternative<Value>(term)) return std::nullopt;
      in.push_back(std::holds_alternative<Expr>(term) ? std::get<Expr>(term)
                                                      : as_bit(std::get<Predicate>(term)));
    }
    if (function == Scalar::Less || function == Scalar::LessEqual)
      return Predicate{in[1] - in[0] - (function == Scalar::Less)};
    if (function == Scalar::Equal) return Predicate{in[0] - in[1], in[1] - in[0]};
    if (function == Scalar::Xor) return in[0] ^ in[1];
    const int64_t last = in.back().as_constant().value_or(-1);
    if (function == Scalar::And && last >= 0 && std::has_single_bit<uint64_t>(last + 1))
      return in[0] % (last + 1);
    if (function == Scalar::ShiftLeft && last >= 0 && last < 32) return in[0] * (int64_t{1} << last);
    if (function == Scalar::ShiftRight && last >= 0 && last < 32) return in[0] / (int64_t{1} << last);
    const auto symbolic = describe(function).symbolic;
    const auto result = symbolic ? symbolic(in) : std::nullopt;
    return result ? std::optional<Term>(*result) : std::nullopt;
  }

  Builder& builder_;
};

struct TermFunction {
  std::string_view name;
  size_t arity;
  Term (*formula)(const Calculator& c, const Term& x, const Term& y, const Term& z);
};

// A row's formula names the calculator c, and the operands x, y and z.
#define FORMULA(...)                                                     \
  [](const Calculator& c, const Term& x, [[maybe_unused]] const Term& y, \
     [[maybe_unused]] const Term& z) -> Term { return __VA_ARGS__; }

using enum Scalar;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

const std::array kFunctions = std::to_array<TermFunction>({
    {"add", 2, FORMULA(c(Add, {x, y}))},
    {"sub", 2, FORMULA(c(Subtract, {x, y}))},
    {"mul", 2, FORMULA(c(Multiply, {x, y}))},
    {"truediv", 2, FORMULA(c(Divide, {c.real(x), y}))},
    {"floordiv", 2, FORMULA(c.floor_quotient(x, y))},
    {"mod", 2, FORMULA(c(Subtract, {x, c(Multiply, {c.floor_quotient(x, y), y})}))},
    {"truncdiv", 2, FORMULA(c.truncated(c(Divide, {x, y})))},
    {"truncmod", 2, FORMULA(c.truncated_remainder(x, y))},
    {"ceildiv", 2, FORMULA(c.floor_quotient(c(Add, {x, c(Subtract, {y, Expr(1)})}), y))},
    {"neg", 1, FORMULA(c(Negate, {x}))},
    {"abs", 1, FORMULA(c(Abs, {x}))},
    {"min", 2, FORMULA(c(Min, {x, y}))},
    {"max", 2, FORMULA(c(Max, {x, y}))},
    {"clamp", 3, FORMULA(c(Min, {c(Max, {x, y}), z}))},
    {"fma", 3, FORMULA(c(MultiplyAdd, {x, y, z}))},
    {"lt", 2, FORMULA(c(Less, {x, y}))},
    {"le", 2, FORMULA(c(LessEqual, {x, y}))},
    {"gt", 2, FORMULA(c(Less, {y, x}))},
    {"ge", 2, FORMULA(c(LessEqual, {y, x}))},
    {"eq", 2, FORMULA(c(Equal, {x, y}))},
    {"ne", 2, FORMULA(c.negation(c(Equal, {x, y})))},
    {"and", 2, FORMULA(c(And, {x, y}))},
    {"or", 2, FORMULA(c(Or, {x, y}))},
    {"xor", 2, FORMULA(c(Xor, {x, y}))},
    {"not", 1, FORMULA(c.negation(x))},
    {"invert", 1, FORMULA(type_of(x) == Bool ? c.negation(x) : c(Xor, {x, Expr(-1)}))},
    {"shl", 2, FORMULA(c(ShiftLeft, {x, y}))},
    {"shr", 2, FORMULA(c(ShiftRight, {x, y}))},
    {"select", 3, FORMULA(c.choose(x, y, z))},
    {"exp", 1, FORMULA(c(Exp, {x}))},
    {"exp2", 1, FORMULA(c(Exp2, {x}))},
    {"exp10", 1, FORMULA(c(Exp, {c(Multiply, {x, std::numbers::ln10})}))},
    {"log", 1, FORMULA(c(Log, {x}))},
    {"log2", 1, FORMULA(c.log_two(x))},
    {"log10", 1, FORMULA(c(Multiply, {c(Log, {x}), std::numbers::log10e}))},
    {"log1p", 1, FORMULA(c.log_one_plus(x))},
    {"sqrt", 1, FORMULA(c(Sqrt, {x}))},
    {"rsqrt", 1, FORMULA(c(Divide, {1.0, c(Sqrt, {x})}))},
    {"tanh", 1, FORMULA(c(Tanh, {x}))},
    {"erf", 1, FORMULA(c(Erf, {x}))},
    {"sigmoid", 1, FORMULA(c(Divide, {1.0, c(Add, {1.0, c(Exp, {c(Negate, {x})})})}))},
    {"sin", 1, FORMULA(c(Sin, {x}))},
    {"cos", 1, FORMULA(c(Cos, {x}))},
    {"tan", 1, FORMULA(c(Divide, {c(Sin, {x}), c(Cos, {x})}))},
    {"floor", 1, FORMULA(is_float(type_of(x)) ? c(Floor, {x}) : x)},
    {"ceil", 1, FORMULA(is_float(type_of(x)) ? c(Ceil, {x}) : x)},
    {"round", 1, FORMULA(is_float(type_of(x)) ? c(Round, {x}) : x)},
    {"trunc", 1, FORMULA(c.truncated(x))},
    {"pow", 2, FORMULA(c.power(x, y))},
    {"isnan", 1, FORMULA(c.negation(c(LessEqual, {x, kInfinity})))},
    {"isinf", 1, FORMULA(c(Equal, {c(Abs, {x}), kInfinity}))},
    {"isfinite", 1, FORMULA(c(Less, {c(Abs, {x}), kInfinity}))},
});

/// Binds a multiple of `unit`, clamped to where it is outside any tensor. A variable is never negative, so a
/// signed value is the difference of two.
Expr bind_index(Builder& builder, const Value& value, int64_t unit) {
  const ElementType type = arithmetic_type(value->element());
  const int bits = info(value->element()).bits;
  const int64_t most = (bits == 32 ? kLargestTileSize : int64_t{1} << std::min(bits, 40)) / unit;
  const auto with = [&](Scalar function, const Value& x, int64_t number) {
    return builder.apply(function, {x, builder.scalar(type, ir::Number{.integer = number})});
  };
  const Value wide = builder.cast(value, type);
  const Value units = unit == 1 ? wide : with(ShiftRight, wide, std::countr_zero<uint64_t>(unit));
  const auto bind = [&](const Value& x) -> Expr {
    return builder.bind(builder.cast(x, bits == 64 ? I64 : I32), most + 1, "");
  };
  if (info(value->element()).kind != ElementKind::Signed) return bind(with(Min, units, most)) * unit;
  const Expr above = bind(with(Max, with(Min, units, most), 0));
  return (above - bind(builder.apply(Negate, {with(Max, with(Min, units, 0), -most)}))) * unit;
}

/// Null unless the value is an index or a constant that could not make up for a clamp.
std::optional<Expr> as_offset(const Value& value) {
  constexpr int64_t kLargestOffset = 1 << 15;
  if (value->is(kIndex)) return value->get<Expr>();
  const int64_t number =
      value->is(kConstant) ? ir::to_numbers(value->get<Tensor>())[0].integer : kLargestOffset;
  return number > -kLargestOffset && number < kLargestOffset ? std::optional<Expr>(number) : std::nullopt;
}

}  // namespace

ElementType type_of(const Term& term) {
  if (const auto* value = std::get_if<Value>(&term)) return (*value)->element();
  if (std::holds_alternative<Expr>(term))
    return std::in_range<int32_t>(as_integer(term).value_or(0)) ? I32 : I64;
  return std::holds_alternative<Predicate>(term) ? Bool : F32;
}

Term compute(Builder& builder, std::string_view function, const std::vector<Term>& operands) {
  const auto* row = std::ranges::find(kFunctions, function, &TermFunction::name);
  check<InvalidInput>(row != kFunctions.end(), "there is no function {}", quote(function));
  check<InvalidInput>(operands.size() == row->arity, "{} takes {} operands, not {}", function, row->arity,
                      operands.size());
  return row->formula(Calculator(builder), operands[0], operands[operands.size() > 1], operands.back());
}

std::vector<std::string_view> term_functions() {
  std::vector<std::string_view> names(kFunctions.size());
  std::ranges::transform(kFunctions, names.begin(), &TermFunction::name);
  return names;
}

Value to_value(Builder& builder, const Term& term, ElementType type) {
  if (const auto* value = std::get_if<Value>(&term)) return folded(builder, builder.cast(*value, type));
  if (const auto* predicate = std::get_if<Predicate>(&term))
    return builder.cast(builder.test(*predicate), type);
  if (const auto* real = std::get_if<double>(&term)) return builder.scalar(type, *real);
  if (const auto integer = as_integer(term))
    return builder.scalar(type, ir::ScalarEvaluator(Cast, I64, type)({.integer = *integer}));
  return builder.cast(
      builder.index(std::get<Expr>(term), {}, !is_float(type) && info(type).bits == 64 ? I64 : I32), type);
}

Term convert(Builder& builder, const Term& term, ElementType type) {
  if (type == Bool) return Calculator(builder).truth(term);
  if (type == I32 && std::holds_alternative<Predicate>(term)) return as_bit(std::get<Predicate>(term));
  return type == I32 && std::holds_alternative<Expr>(term) ? term : to_value(builder, term, type);
}

Term reinterpret(Builder& builder, const Term& term, ElementType type) {
  // Arithmetic widens, so the bits of a narrow type may come in a wider integer.
  const ElementType from = type_of(term);
  const bool is_widened = !is_float(from) && info(from).bits == 32 && info(type).bits < 32;
  const Value value =
      to_value(builder, term, is_widened ? *find_element_type(ElementKind::Unsigned, info(type).bits) : from);
  return value->element() == type ? value : folded(builder, builder.apply(Bitcast, {value}, type));
}

Expr to_index(Builder& builder, const Term& term) {
  check<InvalidInput>(!is_float(type_of(term)), "an index must be an integer, not {}",
                      info(type_of(term)).name);
  if (const auto* e = std::get_if<Expr>(&term)) return *e;
  if (const auto* predicate = std::get_if<Predicate>(&term)) return as_bit(*predicate);
  const auto& value = std::get<Value>(term);
  if (value->is(kIndex)) return value->get<Expr>();
  if (value->is(kConstant)) return ir::to_numbers(value->get<Tensor>())[0].integer;
  // Looking through the arithmetic shows which lanes are consecutive, and how they are aligned.
  int64_t unit = 1;
  for (size_t side = 0;
       side < value->operands.size() && value->is(kApply) && ir::is_index_type(value->element()); ++side) {
    const Value& operand = value->operand(side);
    if (value->variant == Cast && !is_float(operand->element()) &&
        info(operand->element()).bits < info(value->element()).bits)
      return to_index(builder, operand);
    const std::optional<Expr> offset = as_offset(operand);
    if (offset && value->variant == Add) return *offset + to_index(builder, value->operand(1 - side));
    if (offset && value->variant == Subtract)
      return (*offset - to_index(builder, value->operand(1 - side))) * (side == 0 ? 1 : -1);
    if (offset && value->variant == Multiply) unit = std::min<int64_t>(alignment(*offset), 16);
  }
  return bind_index(builder, value, unit);
}

}  // namespace intarsia::kernel
