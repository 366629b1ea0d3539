#include <random>

#include "kernel/simulator/matrix.h"
#include "kernel/simulator_fixture.h"
#include "machine/gpu.h"

namespace intarsia::test {
namespace {

using index::Exprs;
using kernel::simulator::Mma;

/// Expects a partition of a matrix to put each element in the thread and register that the manual says.
void expect_fragment(const index::Partition& partition, Mma::Fragment fragment, int64_t rows, int64_t columns,
                     bool is_transposed) {
  const Exprs registers = partition.register_shape(Exprs{rows, columns});
  ASSERT_EQ(partition.thread_count(), 32);
  ASSERT_EQ(constant_value(product(registers)), rows * columns / 32);
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < rows * columns / 32; ++i) {
      auto [row, column] = fragment(lane, i);
      if (is_transposed) std::swap(row, column);
      ASSERT_THAT(constant_values(partition.element(lane, index::delinearize(i, registers))),
                  testing::ElementsAre(row, column))
          << "element " << i << " of thread " << lane;
    }
  }
}

TEST(SimulatedMatrices, LieAsTheCompilersTableSays) {
  const machine::Gpu gpu = machine::cuda(80);
  for (const machine::MatrixInstruction& row : gpu.instructions) {
    SCOPED_TRACE(row.name);
    const Mma& manual = kernel::simulator::find_mma(row.name);
    EXPECT_EQ(std::tie(row.operand, row.sum, row.m, row.n, row.k),
              std::tie(manual.operand, manual.sum, manual.m, manual.n, manual.k));
    expect_fragment(row.a, manual.a, row.m, row.k, false);
    expect_fragment(row.b, manual.b, row.n, row.k, true);
    expect_fragment(row.c, manual.c, row.m, row.n, false);
  }
}

/// Whole numbers, whose products add up exactly in any order.
Tensor small_integers(ElementType type, int64_t rows, int64_t columns, std::mt19937& random) {
  std::vector<ir::Number> numbers(rows * columns);
  const int low = type == ElementType::U8 ? 125 : -3;
  for (ir::Number& number : numbers) number = ir::to_number(low + static_cast<int>(random() % 7), type);
  return ir::to_tensor(type, {rows, columns}, numbers);
}

std::vector<double> reals(const Tensor& tensor) {
  std::vector<double> values;
  for (const ir::Number x : ir::to_numbers(tensor))
    values.push_back(is_float(tensor.type()) ? x.real : x.integer);
  return values;
}

/// Runs a kernel on random `a[m, k]` and `b[n, k]`, or `b[k, n]` if it is transposed, and expects their
/// product.
kernel::SimulationReport expect_product(const std::string& text, ElementType operand, ElementType sum, int m,
                                        int n, int k, bool is_transposed) {
  std::mt19937 random(m + n + k);
  const Tensors arguments{small_integers(operand, m, k, random), small_integers(operand, n, k, random),
                          poisoned(sum, {m, n})};
  kernel::SimulationReport report = simulate_text(text, arguments);
  const std::vector<double> a = reals(arguments[0]);
  const std::vector<double> b = reals(arguments[1]);
  std::vector<double> expected(m * n);
  for (int i = 0; i < m * n; ++i) {
    for (int r = 0; r < k; ++r)
      expected[i] += a[i / n * k + r] * b[is_transposed ? r * n + i % n : i % n * k + r];
  }
  EXPECT_EQ(reals(arguments[2]), expected);
  return report;
}

/// Two warps that each multiply 16 rows of `a` by `b`. A row of either has two halves of 16 bytes.
std::string warp_product(const machine::MatrixInstruction& mma, bool is_transposed) {
  return fmt::format(R"(
      %ga: {type}[32 * {k}] = buffer.input {{"A"}}
      %gb: {type}[8 * {k}] = buffer.input {{"A"}}
      %gc: {sum}[32, 8] = buffer.output {{"AB"}}
      %sa: {type}[32 * {k}] = buffer.shared {{"A"}}
      %sb: {type}[8 * {k}] = buffer.shared {{"A"}}
      %a: {type}[{half}] = buffer.local {{"A"}}
      %b: {type}[{half} / 2] = buffer.local {{"A"}}
      %c: {sum}[4] = buffer.local {{"A"}}
      thread (t < 64) block (g < 1)
      async.copies {{
        copy_async (l < {half}) %sa[t * {half} + l], %ga[t * {half} + l]
        %early: bool = test {{15 >= t}}
        if %early {{ copy_async (l < {half}) %sb[t * {half} + l], %gb[t * {half} + l] }}
      }}
      %zero: {sum}[4] = constant {{0, 0, 0, 0}}
      store.contiguous (l < 4) %c[l], %zero
      wait.copies {{0}}
      barrier
      load_matrices.plain %a[0], %sa[(t / 32 * 16 + t % 16) * {k} + t / 16 % 2 * {half}] {{4}}
      {load_b}
      mma %c[0], %a[0], %b[0] {{"{name}"}}
      for.unrolled (i < 4) {{
        %v: {sum} = load.scalar %c[i]
        store.scalar %gc[t / 32 * 16 + i / 2 * 8 + t / 4 % 8, t % 4 * 2 + i % 2], %v
      }})",
                     fmt::arg("type", info(mma.operand).short_name),
                     fmt::arg("sum", info(mma.sum).short_name), fmt::arg("k", mma.k),
                     fmt::arg("half", mma.k / 2), fmt::arg("name", mma.name),
                     fmt::arg("load_b", is_transposed ? "load_matrices.transposed %b[0], %sb[t % 32 * 8] {2}"
                                                      : fmt::format(R"(
      load_matrices.plain %b[0], %sb[t % 8 * {0}] {{1}}
      load_matrices.plain %b[{0} / 8], %sb[t % 8 * {0} + {0} / 2] {{1}})",
                                                                    mma.k)));
}

TEST(SimulatedMatrices, AreLoadedAndMultipliedByWarps) {
  const machine::Gpu gpu = machine::cuda(80);
  for (const machine::MatrixInstruction& mma : gpu.instructions) {
    for (const bool is_transposed : {false, true}) {
      if (is_transposed && !is_half(mma.operand)) continue;
      SCOPED_TRACE(mma.name);
      EXPECT_EQ(
          expect_product(warp_product(mma, is_transposed), mma.operand, mma.sum, 32, 8, mma.k, is_transposed)
              .mma,
          2);
    }
  }
}

TEST(SimulatedMatrices, NeedAWholeWarpAndAlignedRowsThatHaveArrived) {
  const ThreadedKernel warp{32, 1};
  const std::string buffers = R"(%s: i32[128] = buffer.shared {"A"} %r: i32[4] = buffer.local {"A"} )";
  const std::string load = R"( load_matrices.plain %r[0], %s[t * 4] {4} from "k.py:3" )";
  warp.expect_error(buffers + "%c: bool = test {t >= 1} if %c {" + load + "}", "only some threads of warp 0");
  warp.expect_error(buffers + "store.scalar %s[t * 4 + 1], %own" + load, "k.py:3: data race: thread 1 reads");
  warp.expect_error<InternalError>(buffers + "load_matrices.plain %r[0], %s[t] {1}", "misaligned");
  warp.expect_error<InternalError>(buffers + "load_matrices.plain %r[1], %s[0] {4}", "leaves its buffer");
}

const std::string kLargeProduct = R"(
    %a: f32[64, 961] = buffer.input {"AB"}
    %b: f32[64, 961] = buffer.input {"AB"}
    %c: f32[64, 64] = buffer.output {"AB"}
    thread (t < 128)
    %zero: f32 = constant {0}
)";

TEST(SimulatedMatrices, MultiplyInTileForm) {
  expect_product(kLargeProduct + R"(
      %sum: f32[64, 64] = buffer.fragment {"AB"}
      spread (i < 64, j < 64) {""} { store.scalar %sum[i, j], %zero }
      pipeline (s < 31) {2} {
        gemm.square (i < 64, j < 64, k < 32) %sum[i, j], %a[i, s * 32 + k], %b[j, s * 32 + k] {960 >= s * 32 + k}
      }
      spread (i < 64, j < 64) {""} {
        %v: f32 = load.scalar %sum[i, j]
        store.scalar %c[i, j], %v
      })",
                 ElementType::F32, ElementType::F32, 64, 64, 961, false);
}

TEST(SimulatedMatrices, MultiplyOneTermAtATime) {
  expect_product(kLargeProduct + R"(
      %tile: f32[128] = buffer.shared {"A"}
      %sum: f32[4, 8] = buffer.local {"AB"}
      block (g < 1)
      for.unrolled (i < 32) { store.scalar %sum[i / 8, i % 8], %zero }
      for.serial (k < 961) {
        %p: f32 = load.scalar %a[t % 64, k]
        %q: f32 = load.scalar %b[t % 64, k]
        %late: bool = test {t >= 64}
        %v: f32 = apply.select %late, %q, %p
        store.scalar %tile[t], %v
        barrier
        for.unrolled (i < 4) {
          %left: f32 = load.scalar %tile[t / 8 * 4 + i]
          for.unrolled (j < 8) {
            %right: f32 = load.scalar %tile[64 + j * 8 + t % 8]
            %old: f32 = load.scalar %sum[i, j]
            %new: f32 = apply.multiply_add %left, %right, %old
            store.scalar %sum[i, j], %new
          }
        }
        barrier
      }
      for.unrolled (i < 32) {
        %v: f32 = load.scalar %sum[i / 8, i % 8]
        store.scalar %c[t / 8 * 4 + i / 8, i % 8 * 8 + t % 8], %v
      })",
                 ElementType::F32, ElementType::F32, 64, 64, 961, false);
}

}  // namespace
}  // namespace intarsia::test
