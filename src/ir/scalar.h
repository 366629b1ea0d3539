#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "index/expr.h"
#include "intarsia/tensor.h"

/// The functions on single elements, which both IRs share.
///
/// Nothing traps. Integers wrap, their division rounds towards zero, and dividing by zero gives zero. A cast
/// from float to integer rounds towards zero and saturates, with NaN giving zero. Min and Max pass NaN on.
/// Floats of 16 bits are only converted and selected.
namespace intarsia::ir {

enum class Scalar : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  MultiplyAdd,  ///< `a * b + c`, rounded once.
  Negate,
  Abs,
  Min,
  Max,
  Floor,
  Ceil,
  Round,  ///< Halves go to the even neighbour.
  Sqrt,
  Exp,
  Exp2,
  Log,
  Sin,
  Cos,
  Erf,
  Tanh,
  Equal,
  Less,
  LessEqual,
  And,  ///< Bit by bit, as are Or and Xor.
  Or,
  Xor,
  ShiftLeft,  ///< Shifts count modulo the width. A right shift of a signed type keeps the sign.
  ShiftRight,
  Select,  ///< `a ? b : c`
  /// `round(a / b) + c`, saturated to the type of `c`. Halves go to the even neighbour, and NaN gives the
  /// least value.
  Quantize,
  Dequantize,  ///< `(a - c) * b`
  Cast,
  Bitcast,
};

enum class Signature : uint8_t {
  Same,        ///< The operands and the result have one type.
  Comparison,  ///< Operands of one type give a bool.
  Selection,   ///< As Same, after a first operand that is a bool.
  Conversion,  ///< The result has any type.
  ToCode,      ///< A float32, its scale and a zero point give an integer of the last's type, of 8 or 16 bits.
  FromCode,    ///< An integer, its scale and a zero point of its own type give a number of the scale's.
};

/// Holds the values of every integer type.
using Wide = __int128;

struct ScalarFunction {
  Scalar id;
  std::string_view name;
  int arity;
  Signature signature;
  /// Its meaning on floats and on integers. Null where it does not take them.
  double (*real)(double, double, double);
  Wide (*integer)(Wide, Wide, Wide);
  /// Its meaning on integers that depend on sizes, where an index expression can say it.
  std::optional<index::Expr> (*symbolic)(const index::Exprs&) = nullptr;
};

const ScalarFunction& describe(Scalar function);
std::vector<std::string_view> scalar_names();

/// The type of the result. Throws InvalidInput if the function does not take these operands. A conversion
/// gives `requested`.
ElementType result_type(Scalar function, std::span<const ElementType> operands,
                        std::optional<ElementType> requested = {});

/// One element: `real` for the float types, and `integer` for the others.
union Number {
  double real;
  int64_t integer;
};

/// `value` in a type, as a cast would give it but with no rounding to float32.
Number to_number(double value, ElementType type);
/// What a reduction by Add, Multiply, Min or Max gives for no elements.
Number identity_of(Scalar function, ElementType type);

std::vector<Number> to_numbers(const Tensor& tensor);
Tensor to_tensor(ElementType type, std::vector<int64_t> shape, std::span<const Number> numbers);

/// A function for given types, ready to be applied to many elements. Floats are computed in float64.
class ScalarEvaluator {
 public:
  /// `operand` is the type of the last operand.
  ScalarEvaluator(Scalar function, ElementType operand, ElementType result);

  Number operator()(Number a, Number b = {}, Number c = {}) const;

 private:
  Wide widen(Number number) const;
  Number wrap(Wide value) const;
  Number cast(Number number) const;
  Number bitcast(Number number) const;
  Number quantize(double real, double scale, int64_t zero) const;
  Number dequantize(Wide steps, Number scale) const;

  const ScalarFunction& function_;
  const ElementInfo& operand_;
  const ElementInfo& result_;
};

}  // namespace intarsia::ir
