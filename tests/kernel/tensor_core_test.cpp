// Whole tile programs on the matrix units of sm_80, in the simulator.

#include <gmock/gmock.h>

#include "common/random.h"
#include "common/tensors.h"
#include "driver/tile_passes.h"
#include "kernel/gpu/ops.h"
#include "kernel/simulate.h"
#include "kernel/tile/library.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

using enum ElementType;

Function lower(const Function& kernel, const std::set<std::string>& disable = {}) {
  return driver::lower_tiles(kernel, machine::cuda(80), disable);
}

/// One block of two warps multiplies a matrix of 32 rows by one of 961 by 16, in steps of 64.
class ProductOf961 : public testing::Test {
 protected:
  static constexpr int64_t kRows = 32, kColumns = 16, kDepth = 961, kStep = 64;
  /// Of `m16n8k16`.
  static constexpr int64_t kAccumulators = kRows / 16 * (kColumns / 8);

  /// Copies a step's part of the left factor from the first parameter.
  using Fetch = std::function<void(TileBuilder&, const Tile& target, const Expr& step)>;

  /// `position` says which element of the first parameter the left factor has in a row, at `k`.
  static void expect_steps(const std::vector<int64_t>& shape, const Fetch& fetch,
                           const std::function<int64_t(int64_t row, int64_t k)>& position) {
    test::Random random(1);
    const Tensor a = random.tensor(F16, shape);
    const Tensor b = random.tensor(F16, {kDepth, kColumns});
    const Function kernel = trace({shape.begin(), shape.end()}, fetch);
    for (const auto& [disable, steps] : {std::pair(std::set<std::string>{}, 61), {{"peel"}, 64}}) {
      const Function lowered = lower(kernel, disable);
      const Tensor c = test::poisoned(F32, {kRows, kColumns});
      const SimulationReport report = simulate(lowered, std::array{a, b, c}, {});
      EXPECT_TRUE(test::is_close(c, multiply(a, b, position), 1e-5));
      EXPECT_EQ(report.mma, steps * kAccumulators);
      EXPECT_THAT(instructions(lowered), testing::ElementsAre(testing::HasSubstr("m16n8k16")));
      // Each sector of the result is written once, and never read.
      EXPECT_EQ(report.lines.at({"write", MemorySpace::Global}).sectors,
                byte_size(F32, kRows * kColumns) / 32);
    }
  }

 private:
  static Function trace(const Exprs& shape, const Fetch& fetch) {
    TileBuilder builder(
        {{"a", {F16, shape}}, {"b", {F16, {kDepth, kColumns}}}, {"c", {F32, {kRows, kColumns}}}}, {1}, 64);
    const Tile left = builder.allocate(Memory::Shared, {F16, {kRows, kStep}});
    const Tile right = builder.allocate(Memory::Shared, {F16, {kStep, kColumns}});
    const Tile sums = builder.allocate(Memory::Fragment, {F32, {kRows, kColumns}});
    fill(builder, sums, 0.0);
    const Expr step = builder.open_pipeline(ceil_div(Expr(kDepth), kStep), 2);
    fetch(builder, left, step);
    copy(builder, box_at(builder.parameter(1), {step * kStep, 0}, right), right);
    gemm(builder, left, right, sums);
    builder.close();
    builder.set_origins({"write"});
    copy(builder, sums, builder.parameter(2));
    return builder.build();
  }

  static Tensor multiply(const Tensor& a, const Tensor& b,
                         const std::function<int64_t(int64_t, int64_t)>& position) {
    const std::vector<ir::Number> left = ir::to_numbers(a);
    const std::vector<ir::Number> right = ir::to_numbers(b);
    std::vector<ir::Number> sums(kRows * kColumns, {.real = 0});
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      for (int64_t k = 0; k < kDepth; ++k)
        sums[i].real += left[position(i / kColumns, k)].real * right[k * kColumns + i % kColumns].real;
    }
    return ir::to_tensor(F32, {kRows, kColumns}, sums);
  }

  static std::set<std::string> instructions(const Function& kernel) {
    std::set<std::string> names;
    ir::for_each_op(kernel.body, [&](const Value& op) {
      if (op->is(kMma)) names.insert(op->get<std::string>());
    });
    return names;
  }
};

TEST_F(ProductOf961, AGemmTakes61StepsWithPeelAnd64Without) {
  expect_steps(
      {kRows, kDepth},
      [](TileBuilder& builder, const Tile& target, const Expr& step) {
        copy(builder, box_at(builder.parameter(0), {0, step * kStep}, target), target);
      },
      [](int64_t row, int64_t k) { return row * kDepth + k; });
}

TEST_F(ProductOf961, AConvolutionTakes61StepsWithPeelAnd64Without) {
  // A window of 31 by 31 over one channel, at 4 by 8 positions.
  static constexpr int64_t kWindow = 31;
  static constexpr int64_t kWidth = kWindow + 7;
  expect_steps(
      {1, kWindow + 3, kWidth, 1},
      [](TileBuilder& builder, const Tile& target, const Expr& step) {
        im2col(builder, builder.parameter(0), target, 0, step, {kWindow});
      },
      [](int64_t row, int64_t k) { return (row / 8 + k / kWindow) * kWidth + row % 8 + k % kWindow; });
}

/// Volta's layout for a factor of `rows` by K halves, with K innermost. It keeps 4 neighbours along K
/// together. All the rows of such a column of groups are consecutive, in an order that changes with the
/// column.
IndexMap volta_crosswise(int64_t rows, int64_t depth) {
  const Variables axes = index::make_axes(Exprs{rows, depth});
  const Expr row = axes[0];
  const Expr column = axes[1] / 4;
  const auto bit = [](const Expr& number, int position) { return number / (1 << position) % 2; };
  const Exprs digits{
      column,     row / 16, row % 4, bit(row, 4) ^ bit(row, 3) ^ bit(column, 2), bit(row, 2) ^ bit(column, 1),
      axes[1] % 4};
  return {axes, {linearize(digits, Exprs{depth / 4, rows / 16, 4, 2, 2, 4})}, {}};
}

TEST(VoltaLayout, AStoreOf8HalvesBecomes2StoresOf4) {
  constexpr int64_t kSide = 32;
  const Type type{F16, {kSide, kSide}};
  TileBuilder builder({{"x", type}, {"y", type}}, {1}, kSide * kSide / 8);
  const Tile operand = builder.allocate(Memory::Shared, type);
  builder.arrange(operand, volta_crosswise(kSide, kSide));
  const Expr thread = builder.thread_index();
  const Exprs point{thread / 4, thread % 4 * 8 + builder.open_loop(Loop::Vectorized, 8)};
  builder.write(operand, point, builder.read(builder.parameter(0), point));
  builder.close();
  copy(builder, operand, builder.parameter(1));
  const Function lowered = lower(builder.build());

  std::vector<int64_t> loads;
  std::vector<int64_t> stores;
  for (const Touch& touch : touches(lowered.body)) {
    const int64_t width =
        touch.op->variant == Access::Gather ? 1 : constant_value(product(extents(touch.op->axes)));
    if (touch.memory() == Memory::Input) loads.push_back(width);
    if (touch.memory() == Memory::Shared && touch.writes()) stores.push_back(width);
  }
  EXPECT_THAT(loads, testing::ElementsAre(8));
  EXPECT_THAT(stores, testing::ElementsAre(4, 4));

  const test::Tensors arguments{test::Random(1).tensor(F16, {kSide, kSide}),
                                test::poisoned(F16, {kSide, kSide})};
  simulate(lowered, arguments, {});
  EXPECT_TRUE(test::is_close(arguments[1], arguments[0], 0));
}

}  // namespace
}  // namespace intarsia::kernel
