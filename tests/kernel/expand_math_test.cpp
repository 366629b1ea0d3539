// The bounds that expand_math.h states, on machine code, against the C library in float64.

#include "kernel/passes/expand_math.h"

#include <bit>
#include <limits>
#include <numbers>

#include "common/targets.h"
#include "common/tensors.h"
#include "driver/pipeline.h"
#include "graph/builder.h"
#include "kernel/builder.h"
#include "runtime/executor.h"

namespace intarsia::test {
namespace {

using ir::Scalar;
using Limits = std::numeric_limits<float>;

constexpr double kRelativeBound = 1e-6;
/// Results of exp and exp2 below this may be 0. Those of other functions may be if they are denormal.
constexpr double kSmallestExp = 2e-38;
/// Sine and cosine keep the bound up to here.
constexpr float kLargestAngle = 1e6;

class ExpandMath : public testing::TestWithParam<std::tuple<Scalar, std::string>> {
 protected:
  void SetUp() override {
    const auto& [function, target] = GetParam();
    if (!host_runs("cpu:" + target)) GTEST_SKIP() << "this processor lacks " << target;
    graph::Builder builder;
    const ir::Value x = builder.input("x", {ElementType::F32, {builder.free_size("n")}});
    builder.output("y", builder.elementwise(function, {x}));
    executor_.emplace(driver::build_program(builder.finish(), {.target = "cpu:" + target}), 1);
  }

  /// Kernels read a denormal as zero.
  static double true_value(float x) {
    const float seen = std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
    return describe(std::get<Scalar>(GetParam())).real(seen, 0, 0);
  }

  /// Zeros, infinities and NaNs must be exact, and a result within the bound of overflowing may do either.
  static double relative_error(float actual, double exact) {
    constexpr double kWrong = Limits::infinity();
    const Scalar function = std::get<Scalar>(GetParam());
    const double smallest =
        function == Scalar::Exp || function == Scalar::Exp2 ? kSmallestExp : Limits::min();
    if (std::isnan(exact) || std::isnan(actual)) return std::isnan(exact) == std::isnan(actual) ? 0 : kWrong;
    if (std::signbit(actual) != std::signbit(exact)) return kWrong;
    if (actual == 0 && std::abs(exact) < smallest) return 0;
    if (std::isinf(actual)) return std::abs(exact) * (1 + kRelativeBound) > Limits::max() ? 0 : kWrong;
    return std::isinf(exact) ? kWrong : std::abs((actual - exact) / exact);
  }

  std::vector<float> run(const std::vector<float>& points) const {
    const Tensor results = executor_->run(Tensors{vector_of(ElementType::F32, points)})[0];
    return {results.elements<float>().begin(), results.elements<float>().end()};
  }

  void expect_within_bound(const std::vector<float>& points) const {
    const std::vector<float> results = run(points);
    std::vector<double> errors;
    for (size_t i = 0; i < points.size(); ++i)
      errors.push_back(relative_error(results[i], true_value(points[i])));
    const size_t worst = std::ranges::max_element(errors) - errors.begin();
    EXPECT_LE(errors[worst], kRelativeBound)
        << fmt::format("at {} it gives {}, not {}", points[worst], results[worst], true_value(points[worst]));
  }

 private:
  std::optional<runtime::Executor> executor_;
};

TEST_P(ExpandMath, KeepsItsBoundAtEveryMagnitude) {
  std::vector<float> points;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 4099) {
    points.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  expect_within_bound(points);
}

TEST_P(ExpandMath, KeepsItsBoundWhereItCurves) {
  constexpr int kSteps = 500'000;
  std::vector<float> points;
  for (int i = -kSteps; i <= kSteps; ++i)
    points.insert(points.end(), {10.0F * i / kSteps, 90.0F * i / kSteps});
  expect_within_bound(points);
}

/// The zero of log, the seam of its range reduction, and where the others saturate, underflow and overflow.
TEST_P(ExpandMath, KeepsItsBoundOnEveryFloatNearAnEdge) {
  constexpr int kReach = 20'000;
  std::vector<float> points;
  for (const float edge : {1.0F, 0.7071F, std::numbers::sqrt2_v<float>, 3.9F, 9.0F, -86.8F, -87.0F, -87.3F,
                           88.72F, -125.5F, -126.0F, 128.0F}) {
    for (int i = -kReach; i <= kReach; ++i)
      points.push_back(std::bit_cast<float>(std::bit_cast<int32_t>(edge) + i));
  }
  expect_within_bound(points);
}

TEST_P(ExpandMath, KeepsItsBoundOnSpecialValues) {
  for (const float x : {0.0F, Limits::denorm_min(), Limits::min(), 1e-30F, 1.0F, 1e30F, Limits::max(),
                        Limits::infinity(), Limits::quiet_NaN()}) {
    expect_within_bound({x});
    expect_within_bound({-x});
  }
}

/// Masks rely on exp(-inf) being 0, and a saturated activation on exactly 1.
TEST_P(ExpandMath, ReachesItsLimitsExactly) {
  for (const float x : {-Limits::infinity(), Limits::infinity()}) {
    const Tensor expected = vector_of<double>(ElementType::F64, {true_value(x)});
    EXPECT_TRUE(is_close(vector_of(ElementType::F32, run({x})), expected, 0)) << "at " << x;
  }
}

using ExpandWaves = ExpandMath;

TEST_P(ExpandWaves, KeepTheBoundAtEveryMagnitudeUpToTheLargestAngle) {
  std::vector<float> points;
  for (auto bits = std::bit_cast<uint32_t>(Limits::min()); std::bit_cast<float>(bits) <= kLargestAngle;
       bits += 1021)
    points.insert(points.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)});
  expect_within_bound(points);
}

/// Next to a zero, all depends on the last digits of pi. Halfway between two, the series changes.
TEST_P(ExpandWaves, KeepTheBoundAtEachEighthOfATurn) {
  std::vector<float> points;
  for (int eighths = 1; eighths * std::numbers::pi / 4 <= kLargestAngle; ++eighths)
    points.push_back(static_cast<float>(eighths * std::numbers::pi / 4));
  expect_within_bound(points);
}

TEST_P(ExpandWaves, StayWithinOneBeyondTheLargestAngle) {
  for (const float result : run({1e7F, -1e10F, 1e30F, Limits::max()})) EXPECT_LE(std::abs(result), 1);
}

TEST_P(ExpandWaves, KeepTheBoundOnSpecialValues) {
  expect_within_bound({0, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
}

template <class... Functions>
auto on_each_target(Functions... functions) {
  return testing::Combine(testing::Values(functions...), testing::Values("avx2", "avx512"));
}

std::string case_name(const testing::TestParamInfo<ExpandMath::ParamType>& test) {
  return fmt::format("{}_{}", describe(std::get<0>(test.param)).name, std::get<1>(test.param));
}

INSTANTIATE_TEST_SUITE_P(, ExpandMath,
                         on_each_target(Scalar::Exp, Scalar::Exp2, Scalar::Log, Scalar::Erf, Scalar::Tanh),
                         case_name);
INSTANTIATE_TEST_SUITE_P(, ExpandWaves, on_each_target(Scalar::Sin, Scalar::Cos), case_name);

TEST(ExpandMathOfFloat64, IsUnsupported) {
  kernel::Builder builder;
  builder.apply(Scalar::Exp, {builder.scalar(ElementType::F64, 1.0)});
  EXPECT_THROW(kernel::expand_math(builder.finish()), Unsupported);
}

}  // namespace
}  // namespace intarsia::test
