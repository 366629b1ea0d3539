// Prints the float32 FLOP/s of one core, from a loop of nothing but multiply-adds on its widest vectors.

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>

namespace {

#ifdef __AVX512F__
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Vector [[gnu::vector_size(kLanes * sizeof(float))]] = float;

/// Enough independent sums to keep every multiplier busy, and few enough for the registers.
constexpr int kSums = kLanes == 8 ? 12 : 24;
constexpr int kSteps = 1'000'000;
constexpr int kTrials = 50;

/// Volatile, so that the compiler can neither foresee the sums nor drop them.
volatile float opaque = 0.5F;

double flops_per_second() {
  std::array<Vector, kSums> sums;
  for (Vector& sum : sums) sum = Vector{} + opaque;
  const Vector half = Vector{} + opaque;

  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = sum * half + half;
  }
  for (const Vector sum : sums) {
    for (int lane = 0; lane < kLanes; ++lane) opaque = sum[lane];
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return 2.0 * kLanes * kSums * kSteps / elapsed.count();
}

}  // namespace

int main() {
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) best = std::max(best, flops_per_second());
  std::cout << best << '\n';
}
