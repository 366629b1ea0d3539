#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace intarsia {

/// A float of 16 bits, as it is stored. Conversion to it rounds to the nearest, and halves to even.
template <int FractionBits>
struct Half {
  static constexpr int kBias = (1 << (14 - FractionBits)) - 1;
  static constexpr int kOne = 1 << FractionBits;
  static constexpr int kInfinity = 0x8000 - kOne;

  Half() = default;
  explicit Half(double value) : bits(magnitude_of(std::abs(value)) | (std::signbit(value) ? 0x8000 : 0)) {}

  operator double() const {
    using Limits = std::numeric_limits<double>;
    const int magnitude = bits & 0x7fff;
    const int exponent = std::max(magnitude / kOne, 1);
    const double value = magnitude > kInfinity ? Limits::quiet_NaN()
                         : magnitude == kInfinity
                             ? Limits::infinity()
                             : std::ldexp(magnitude - (exponent - 1) * kOne, exponent - kBias - FractionBits);
    return bits == magnitude ? value : -value;
  }

  uint16_t bits = 0;

 private:
  static int magnitude_of(double value) {
    if (!std::isfinite(value)) return std::isnan(value) ? kInfinity + kOne / 2 : kInfinity;
    const int exponent = std::max(std::ilogb(value), 1 - kBias);
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(value, FractionBits - exponent)));
    return std::min((exponent + kBias - 1) * kOne + steps, kInfinity);
  }
};

using Float16 = Half<10>;
using BFloat16 = Half<7>;

/// Whether `T` stores one of the float types.
template <class T>
inline constexpr bool kIsReal = !std::is_integral_v<T>;

/// A type that holds every value of `T`, and that the standard library can print and draw at random.
template <class T>
using Standard = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

}  // namespace intarsia
