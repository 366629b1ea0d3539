#include "cli/peak.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "runtime/processor.h"

namespace intarsia::cli {
namespace {

constexpr int kSteps = 200'000;
constexpr int kTrials = 20;

/// Volatile, so that the compiler can neither foresee the sums nor drop them.
volatile float opaque = 0.5F;
volatile float sink = 0;

/// `kSums` must keep every multiplier busy, and fit the registers. Returns the operations done.
/// It is always inlined, so that it is compiled for its caller's instruction set.
template <class Vector, int kSums>
[[gnu::always_inline]] inline double multiply_adds() {
  constexpr int kLanes = sizeof(Vector) / sizeof(float);
  const Vector factor = Vector{} + opaque;
  std::array<Vector, kSums> sums;
  for (Vector& sum : sums) sum = Vector{} + opaque;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  Vector total = {};
  for (const Vector& sum : sums) total += sum;
  for (int lane = 0; lane < kLanes; ++lane) sink = total[lane];
  return 2.0 * kLanes * kSums * kSteps;
}

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

#if defined(__x86_64__)
[[gnu::target("avx2,fma")]] double multiply_adds_avx2() { return multiply_adds<Floats8, 12>(); }
[[gnu::target("avx512f")]] double multiply_adds_avx512() { return multiply_adds<Floats16, 24>(); }
#endif

auto* widest_loop() {
#if defined(__x86_64__)
  if (runtime::has_feature("avx512f")) return &multiply_adds_avx512;
  if (runtime::has_feature("avx2") && runtime::has_feature("fma")) return &multiply_adds_avx2;
#endif
  return &multiply_adds<Floats4, 14>;
}

}  // namespace

double peak_flops() {
  auto* const loop = widest_loop();
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    const double flops = loop();
    best = std::max(best,
                    flops / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace intarsia::cli
