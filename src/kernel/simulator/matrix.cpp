// The instructions with which a warp loads and multiplies matrices.

#include "kernel/simulator/matrix.h"

#include <algorithm>

#include "kernel/simulator/instructions.h"
#include "kernel/simulator/site.h"

namespace intarsia::kernel::simulator {
namespace {

using Position = Mma::Position;

/// The manual's `groupID` and `threadID_in_group`.
int group(int lane) { return lane >> 2; }
int member(int lane) { return lane % 4; }

Position m16n8k16_a(int lane, int i) {
  const bool is_upper = i < 2 || (i >= 4 && i < 6);
  return {group(lane) + (is_upper ? 0 : 8), member(lane) * 2 + (i & 1) + (i < 4 ? 0 : 8)};
}

Position m16n8k16_b(int lane, int i) { return {member(lane) * 2 + (i & 1) + (i < 2 ? 0 : 8), group(lane)}; }

Position m16n8k32_a(int lane, int i) {
  const bool is_upper = i < 4 || (i >= 8 && i < 12);
  return {group(lane) + (is_upper ? 0 : 8), member(lane) * 4 + (i & 3) + (i < 8 ? 0 : 16)};
}

Position m16n8k32_b(int lane, int i) { return {member(lane) * 4 + (i & 3) + (i < 4 ? 0 : 16), group(lane)}; }

Position m16n8_c(int lane, int i) { return {group(lane) + (i < 2 ? 0 : 8), member(lane) * 2 + (i & 1)}; }

using enum ElementType;

constexpr auto kInstructions = std::to_array<Mma>({
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", F16, F32, 16, 8, 16, m16n8k16_a, m16n8k16_b,
     m16n8_c},
    {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", BF16, F32, 16, 8, 16, m16n8k16_a, m16n8k16_b,
     m16n8_c},
    {"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32", I8, I32, 16, 8, 32, m16n8k32_a, m16n8k32_b, m16n8_c},
    {"mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32", U8, I32, 16, 8, 32, m16n8k32_a, m16n8k32_b, m16n8_c},
});

/// Calls `visit` with the first thread of each active warp.
template <class Visit>
void for_each_warp(const State& state, const Visit& visit) {
  state.require_warps();
  check(state.active.size() % kWarp == 0, "the block's last warp has fewer than {} threads", kWarp);
  for (size_t i = 0; i < state.active.size(); i += kWarp) visit(state.active[i]);
}

/// A matrix whose elements lie in the registers of a warp.
struct WarpMatrix {
  Site site;
  Mma::Fragment fragment;
  int rows, columns;
  /// In row-major order.
  std::vector<Term> terms = std::vector<Term>(rows * columns);

  Term& at(int row, int column) { return terms[row * columns + column]; }

  /// Calls `visit` with the place of each element, and its term.
  template <class Visit>
  void for_each_element(int first_thread, const Visit& visit) {
    const int count = rows * columns / kWarp;
    const int width = site.buffer().width();
    for (int lane = 0; lane < kWarp; ++lane) {
      const int64_t address = site.address_of_run(first_thread + lane, count * width);
      for (int i = 0; i < count; ++i) {
        const auto [row, column] = fragment(lane, i);
        visit(Request{first_thread + lane, i, address + i * width}, at(row, column));
      }
    }
  }

  void read(int first_thread, const ProductArithmetic& arithmetic) {
    const auto to_term = arithmetic.reader_of(site.buffer().op().element());
    for_each_element(first_thread,
                     [&](const Request& place, Term& term) { term = to_term(site.read(place)); });
  }
};

Instruction prepare_mma(State& state, const Value& op) {
  const Mma& mma = find_mma(op->get<std::string>());
  check(operand_elements(*op) == std::vector{mma.sum, mma.operand, mma.operand},
        "the buffers do not have the instruction's types");
  return
      [&state, arithmetic = ProductArithmetic(mma.sum), c = WarpMatrix{{state, *op, 0}, mma.c, mma.m, mma.n},
       a = WarpMatrix{{state, *op, 1}, mma.a, mma.m, mma.k},
       b = WarpMatrix{{state, *op, 2}, mma.b, mma.k, mma.n}]() mutable {
        for_each_warp(state, [&](int first_thread) {
          for (WarpMatrix* matrix : {&a, &b, &c}) matrix->read(first_thread, arithmetic);
          for (int i = 0; i < c.rows; ++i) {
            for (int k = 0; k < a.columns; ++k) {
              for (int j = 0; j < c.columns; ++j) arithmetic.multiply_add(a.at(i, k), b.at(k, j), c.at(i, j));
            }
          }
          c.for_each_element(first_thread, [&](const Request& place, const Term& sum) {
            c.site.write(place, arithmetic.to_cell(sum));
          });
          state.report.mma += state.is_gpu;
        });
      };
}

/// `ldmatrix` moves matrices of 8 by 8 units of 16 bits.
constexpr int kRows = 8;
constexpr int kUnitBytes = 2;
constexpr int kRowBytes = 16;
constexpr int kRegisterBytes = 4;

/// The rows of a warp's matrices, which its first threads point at.
std::vector<Request> find_rows(const Site& source, int first_thread, int matrices) {
  std::vector<Request> rows;
  for (int thread = first_thread; thread < first_thread + matrices * kRows; ++thread) {
    rows.push_back({thread, 0, source.address_of_run(thread, kRowBytes)});
    const int64_t address = source.buffer().start() + rows.back().address;
    check(address % kRowBytes == 0, "a row of a matrix at byte {} is misaligned", address);
  }
  return rows;
}

/// Each group of four threads gets a row of each matrix, or a column if it is transposed, two units a thread.
Instruction prepare_load_matrices(State& state, const Value& op) {
  const int matrices = state.indices.fixed(op->get<Expr>());
  check(matrices == 1 || matrices == 2 || matrices == 4, "no instruction loads {} matrices", matrices);
  return [&state, matrices, is_transposed = op->variant == MatrixOrder::Transposed,
          target = Site(state, *op, 0), source = Site(state, *op, 1)] {
    for_each_warp(state, [&](int first_thread) {
      const std::vector<Request> rows = find_rows(source, first_thread, matrices);
      source.count_runs(rows, kRowBytes);
      for (int lane = 0; lane < kWarp; ++lane) {
        const int thread = first_thread + lane;
        const int64_t registers = target.address_of_run(thread, matrices * kRegisterBytes);
        for (int unit = 0; unit < matrices * 2; ++unit) {
          Position position{group(lane), member(lane) * 2 + unit % 2};
          if (is_transposed) std::swap(position.row, position.column);
          const int64_t address =
              rows[unit / 2 * kRows + position.row].address + position.column * kUnitBytes;
          source.check_race({thread, 0, address}, kUnitBytes, Use::Read);
          target.buffer().write(registers + unit * kUnitBytes, kUnitBytes,
                                source.buffer().read(address, kUnitBytes, state.current));
        }
      }
    });
  };
}

constexpr std::array kRules{Rule{&kMma, prepare_mma}, Rule{&kLoadMatrices, prepare_load_matrices}};

}  // namespace

const Mma& find_mma(std::string_view name) {
  for (const Mma& mma : kInstructions) {
    if (mma.name == name) return mma;
  }
  fail("the simulator does not know {}", name);
}

std::span<const Rule> matrix_rules() { return kRules; }

}  // namespace intarsia::kernel::simulator
