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

/// The byte at which `wgmma` finds an element, by the manual's canonical layouts. `line` counts along M or N.
int64_t find_element(const SharedMatrix& matrix, int64_t start, int64_t line, int64_t k) {
  const int64_t across = matrix.is_transposed ? k : line;
  const int64_t along = 2 * (matrix.is_transposed ? line : k);
  const int64_t address = start + across * matrix.row_bytes + along % matrix.row_bytes +
                          along / matrix.row_bytes * matrix.panel_bytes;
  return address ^ ((address >> 7) % (matrix.row_bytes / 16) << 4);
}

/// One warp's part of a `wgmma`: 16 rows, in registers that lie as those of several `mma` side by side.
class GroupMma {
 public:
  GroupMma(State& state, const Op& op)
      : state_(&state),
        form_(GroupProduct::of(op)),
        sites_{{{state, op, 0}, {state, op, 1}, {state, op, 2}}} {}

  /// Notes where the operands are. What it returns does the work, and so meets whatever happened to them
  /// meanwhile.
  Instruction start(int first_thread) const {
    std::array<int64_t, 3> starts{};
    for (size_t i = 0; i < starts.size(); ++i)
      starts.at(i) = sites_.at(i).address(first_thread) - sites_.at(i).buffer().base(first_thread);
    // The factors must be ready already.
    for (const size_t operand : {1, 2}) read_factor(operand, first_thread, starts.at(operand));
    return [=, this] { finish(first_thread, starts); };
  }

 private:
  static constexpr int kRows = 16;
  static constexpr int kDepth = GroupProduct::kDepth;

  std::vector<Term> read_factor(size_t operand, int first_thread, int64_t start) const {
    const Site& site = sites_.at(operand);
    const SharedMatrix& matrix = operand == 1 ? form_.a : form_.b;
    const auto to_term = arithmetic_.reader_of(site.buffer().op().element());
    std::vector<Term> terms((operand == 1 ? kRows : form_.columns) * kDepth);
    for (int i = 0; i < terms.size(); ++i) {
      const int thread = first_thread + i % kWarp;
      if (matrix.row_bytes == 0) {
        const auto [row, k] = m16n8k16_a(i % kWarp, i / kWarp);
        terms[row * kDepth + k] =
            to_term(site.read({thread, 0, site.buffer().base(thread) + start + i / kWarp * 2}));
        continue;
      }
      const int top = operand == 1 ? first_thread % GroupProduct::kThreads / kWarp * kRows : 0;
      const int64_t address =
          find_element(matrix, site.buffer().start() + start, top + i / kDepth, i % kDepth) -
          site.buffer().start();
      check(address >= 0 && address < site.buffer().size(), "a group's product leaves its buffer");
      terms[i] = to_term(site.read({thread, 0, address}));
    }
    return terms;
  }

  void finish(int first_thread, const std::array<int64_t, 3>& starts) const {
    const std::vector<Term> a = read_factor(1, first_thread, starts[1]);
    const std::vector<Term> b = read_factor(2, first_thread, starts[2]);
    const auto to_term = arithmetic_.reader_of(F32);
    for (int thread = first_thread; thread < first_thread + kWarp; ++thread) {
      for (int i = 0; i < form_.columns / 2; ++i) {
        const auto [row, column] = m16n8_c(thread % kWarp, i % 4);
        const Request place{thread, 0, sites_[0].buffer().base(thread) + starts[0] + i * 4};
        Term sum = to_term(sites_[0].read(place));
        for (int k = 0; k < kDepth; ++k)
          arithmetic_.multiply_add(a[row * kDepth + k], b[(i / 4 * 8 + column) * kDepth + k], sum);
        sites_[0].write(place, arithmetic_.to_cell(sum));
      }
    }
    state_->report.mma += form_.columns / 8;
  }

  State* state_;
  GroupProduct form_;
  std::array<Site, 3> sites_;
  ProductArithmetic arithmetic_{F32};
};

Instruction prepare_group_mma(State& state, const Value& op) {
  return [&state, product = std::make_shared<GroupMma>(state, *op)] {
    state.require_block();
    for_each_warp(state, [&](int first_thread) {
      state.products.back().emplace_back(state.current, product->start(first_thread));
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

constexpr std::array kRules{Rule{&kMma, prepare_mma}, Rule{&kGroupMma, prepare_group_mma},
                            Rule{&kLoadMatrices, prepare_load_matrices}};

}  // namespace

const Mma& find_mma(std::string_view name) {
  for (const Mma& mma : kInstructions) {
    if (mma.name == name) return mma;
  }
  fail("the simulator does not know {}", name);
}

std::span<const Rule> matrix_rules() { return kRules; }

}  // namespace intarsia::kernel::simulator
