// Scalar functions applied to elements of each type.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/scalar.h"
#include "support/dispatch.h"

namespace intarsia::ir {

namespace {

double round_to(ElementType type, auto value) {
  return dispatch(type, [&]<class T>(T) { return static_cast<double>(static_cast<T>(value)); });
}

}  // namespace

Number to_number(double value, ElementType type) {
  if (is_float(type)) return {.real = value};
  return ScalarEvaluator(Scalar::Cast, ElementType::F64, type)({.real = value});
}

Number identity_of(Scalar function, ElementType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (function) {
    case Scalar::Add:
    case Scalar::Or:
    case Scalar::Xor:
      return to_number(0, type);
    case Scalar::And:
      return ScalarEvaluator(Scalar::Cast, ElementType::I64, type)({.integer = -1});
    case Scalar::Multiply:
      return to_number(1, type);
    case Scalar::Min:
      return to_number(kInfinity, type);
    case Scalar::Max:
      return to_number(type == ElementType::Bool ? 0 : -kInfinity, type);
    default:
      fail<InvalidInput>("{} is not a reduction", describe(function).name);
  }
}

std::vector<Number> to_numbers(const Tensor& tensor) {
  std::vector<Number> numbers(tensor.size());
  dispatch(tensor.type(), [&]<class T>(T) {
    std::ranges::transform(tensor.elements<T>(), numbers.begin(), [](T element) {
      return kIsReal<T> ? Number{.real = static_cast<double>(element)}
                        : Number{.integer = static_cast<int64_t>(element)};
    });
  });
  return numbers;
}

Tensor to_tensor(ElementType type, std::vector<int64_t> shape, std::span<const Number> numbers) {
  Tensor tensor(type, std::move(shape));
  check(tensor.size() == numbers.size(), "{} numbers for {} elements", numbers.size(), tensor.size());
  dispatch(type, [&]<class T>(T) {
    std::ranges::transform(numbers, tensor.elements<T>().begin(), [](Number number) {
      return kIsReal<T> ? static_cast<T>(number.real) : static_cast<T>(number.integer);
    });
  });
  return tensor;
}

ScalarEvaluator::ScalarEvaluator(Scalar function, ElementType operand, ElementType result)
    : function_(describe(function)), operand_(info(operand)), result_(info(result)) {}

Wide ScalarEvaluator::widen(Number number) const {
  return operand_.kind == ElementKind::Unsigned ? Wide{static_cast<uint64_t>(number.integer)}
                                                : number.integer;
}

Number ScalarEvaluator::wrap(Wide value) const {
  if (result_.kind == ElementKind::Bool) return {.integer = value != 0};
  const int spare = 64 - result_.bits;
  const uint64_t high = static_cast<uint64_t>(value) << spare;
  return {.integer = result_.kind == ElementKind::Signed ? static_cast<int64_t>(high) >> spare
                                                         : static_cast<int64_t>(high >> spare)};
}

Number ScalarEvaluator::cast(Number number) const {
  if (operand_.kind != ElementKind::Float) {
    if (result_.kind != ElementKind::Float) return wrap(widen(number));
    return {.real = round_to(result_.type, widen(number))};
  }
  if (result_.kind == ElementKind::Float) {
    return {.real = result_.type == operand_.type ? number.real : round_to(result_.type, number.real)};
  }
  if (result_.kind == ElementKind::Bool) return {.integer = number.real != 0};
  if (std::isnan(number.real)) return {.integer = 0};
  const bool is_signed = result_.kind == ElementKind::Signed;
  const Wide limit = Wide{1} << (result_.bits - is_signed);
  const auto whole = static_cast<Wide>(std::clamp(number.real, -0x1p64, 0x1p64));
  return wrap(std::clamp<Wide>(whole, is_signed ? -limit : 0, limit - 1));
}

Number ScalarEvaluator::bitcast(Number number) const {
  int64_t bits = number.integer;
  dispatch(operand_.type, [&]<class T>(T) {
    if constexpr (kIsReal<T>) {
      const auto real = static_cast<T>(number.real);
      std::memcpy(&bits, &real, sizeof(T));
    }
  });
  return dispatch(result_.type, [&]<class T>(T result) {
    std::memcpy(static_cast<void*>(&result), &bits, sizeof(T));
    return kIsReal<T> ? Number{.real = static_cast<double>(result)} : wrap(bits);
  });
}

Number ScalarEvaluator::quantize(double real, double scale, int64_t zero) const {
  const double steps = std::nearbyint(static_cast<float>(real / scale)) + static_cast<double>(zero);
  const int64_t limit = int64_t{1} << (result_.bits - (result_.kind == ElementKind::Signed));
  const int64_t least = result_.kind == ElementKind::Signed ? -limit : 0;
  return {.integer =
              std::isnan(steps) ? least : static_cast<int64_t>(std::clamp<double>(steps, least, limit - 1))};
}

Number ScalarEvaluator::dequantize(Wide steps, Number scale) const {
  if (result_.kind != ElementKind::Float) return wrap(steps * scale.integer);
  return {.real = static_cast<double>(steps) * scale.real};
}

Number ScalarEvaluator::operator()(Number a, Number b, Number c) const {
  switch (function_.id) {
    case Scalar::Select:
      return a.integer != 0 ? b : c;
    case Scalar::Quantize:
      return quantize(a.real, b.real, c.integer);
    case Scalar::Dequantize:
      return dequantize(widen(a) - widen(c), b);
    case Scalar::Cast:
      return cast(a);
    case Scalar::Bitcast:
      return bitcast(a);
    case Scalar::ShiftLeft:
    case Scalar::ShiftRight:
      b.integer &= operand_.bits - 1;
      break;
    default:
      break;
  }
  if (operand_.kind != ElementKind::Float) return wrap(function_.integer(widen(a), widen(b), widen(c)));
  const double value = function_.real(a.real, b.real, c.real);
  return result_.kind == ElementKind::Bool ? Number{.integer = value != 0} : Number{.real = value};
}

}  // namespace intarsia::ir
