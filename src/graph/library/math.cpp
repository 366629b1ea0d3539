#include "graph/library/math.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "graph/library/views.h"
#include "support/error.h"

namespace intarsia::graph {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The rounding error of repeated multiplication grows with the exponent.
constexpr int kLargestExponent = 64;

Array positive_power(const Array& x, int exponent) {
  if (exponent == 1) return x;
  const Array root = positive_power(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

/// `exp(x) - 1` for `x <= 0`, without the cancellation near zero.
Array exp_minus_one(const Array& x) {
  const Array t = tanh(x * 0.5);
  return (t + t) / (1.0 - t);
}

/// `log(1 + x)`. The quotient undoes the rounding of the sum, which would lose all of a small `x`.
Array log_one_plus(const Array& x) {
  const Array rounded = x + 1.0;
  return where(equal(rounded, 1.0), x, log(rounded) * (x / (rounded - 1.0)));
}

}  // namespace

Array sign(const Array& x) { return where(less(0.0, x), 1.0, where(less(x, 0.0), -1.0, x)); }

Array is_nan(const Array& x) { return ~equal(x, x); }

Array truncated_remainder(const Array& a, const Array& b) {
  check<Unsupported>(!is_float(a.element()), "a remainder of floats is not supported");
  return a - a / b * b;
}

Array floored_remainder(const Array& a, const Array& b) {
  const Array rest = truncated_remainder(a, b);
  return where(~equal(rest, 0.0) & (less(rest, 0.0) ^ less(b, 0.0)), rest + b, rest);
}

Array power(const Array& x, double exponent) {
  const bool is_small_integer = exponent == std::trunc(exponent) && std::abs(exponent) <= kLargestExponent;
  check<Unsupported>(is_float(x.element()) || (is_small_integer && exponent >= 0),
                     "raising {} to the power {} is not supported", info(x.element()).name, exponent);
  if (!is_small_integer && std::abs(exponent) != 0.5) return power(x, x.scalar(exponent));
  if (exponent < 0) return 1.0 / power(x, -exponent);
  if (exponent == 0) return broadcast_to(x.scalar(1), x.shape());
  return exponent == 0.5 ? sqrt(x) : positive_power(x, static_cast<int>(exponent));
}

Array power(const Array& x, const Array& exponent) {
  check<Unsupported>(is_float(x.element()), "raising {} to varying powers is not supported",
                     info(x.element()).name);
  const auto is_whole = [](const Array& y) { return equal(elementwise(Scalar::Floor, {y}), y); };
  // These give 1 even beside an infinity or a NaN.
  const Array is_one = equal(exponent, 0.0) | equal(x, 1.0) | (equal(x, -1.0) & is_whole(exponent));
  const Array size = where(is_one, 1.0, exp(exponent * log(abs(x))));
  const Array is_odd = is_whole(exponent) & ~is_whole(exponent * 0.5);
  // The reciprocal shows the sign of a zero.
  const Array result = where((less(x, 0.0) | less(1.0 / x, 0.0)) & is_odd, -size, size);
  const Array is_complex = less(x, 0.0) & less(-kInfinity, x) & ~is_whole(exponent);
  return where(is_complex, std::numeric_limits<double>::quiet_NaN(), result);
}

Array elu(const Array& x, double alpha) { return where(less(x, 0.0), exp_minus_one(x) * alpha, x); }

Array sigmoid(const Array& x) { return 1.0 / (exp(-x) + 1.0); }

Array hard_sigmoid(const Array& x, double slope, double offset) {
  return minimum(relu(x * slope + offset), 1.0);
}

Array softplus(const Array& x) { return relu(x) + log_one_plus(exp(-abs(x))); }

Array gelu(const Array& x) { return x * 0.5 * (erf(x * (std::numbers::sqrt2 / 2)) + 1.0); }

Array gelu_by_tanh(const Array& x) {
  // (1 + tanh(u)) / 2 is sigmoid(2 * u), which keeps its precision where it is small.
  constexpr double kScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * (x * x * (0.044715 * kScale) + kScale));
}

}  // namespace intarsia::graph
