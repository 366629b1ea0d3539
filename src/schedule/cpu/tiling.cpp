#include "schedule/cpu/tiling.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <ranges>

#include "support/arithmetic.h"

namespace intarsia::schedule::cpu {
namespace {

constexpr int64_t kMostVectors = 4;
constexpr int64_t kMostRows = 14;
/// Rows at a distance that is not constant each take an address register.
constexpr int64_t kMostAddressedRows = 8;
constexpr int64_t kMostUnrolledTaps = 11;
constexpr int64_t kFewestMultipliesInStep = 32;
constexpr int64_t kMostDepth = 4;
/// Each chunk fetches all the weights again. With fewer rows that costs more than fetching the rows for each
/// panel.
constexpr int64_t kFewestRowsInChunk = 128;
constexpr double kBroadcastCycles = 0.7;

class TilingChooser {
 public:
  TilingChooser(const Problem& problem, const Variable& column_loop)
      : problem_(problem),
        nest_(problem.nest),
        tiling_{column_loop, Variable("no_rows", 1), problem.lanes(column_loop)} {}

  Tiling run() {
    tiling_.tail = choose_tail(problem_, tiling_.column_loop).method;
    choose_row_loop();
    choose_word_loop();
    order_reduced_loops();
    choose_tile();
    place_panel_loop();
    choose_depth();
    return tiling_;
  }

 private:
  bool is_product() const { return problem_.group.anchor->is(graph::kContract); }
  /// In a product, the operand whose vectors all rows share, and the other one.
  size_t shared() const { return nest_.moves(tiling_.column_loop, 1) ? 1 : 0; }
  size_t streamed() const { return is_product() ? 1 - shared() : 0; }
  /// Whether each row needs vectors of its own, as in a depthwise convolution or a pooling.
  bool streams_vectors() const { return nest_.moves(tiling_.column_loop, streamed()); }

  /// How many bytes the streamed operand moves along a loop, if that is even.
  std::optional<Expr> streamed_step(const Variable& loop) const {
    const auto access = std::ranges::find(nest_.accesses, streamed(), &Nest::Access::factor);
    if (access == nest_.accesses.end()) return 0;
    return stride(access->offset, loop).transform([&](const Expr& step) {
      return step * byte_size(access->tensor->element());
    });
  }

  void choose_row_loop() {
    tiling_.outer = nest_.parallel;
    std::erase(tiling_.outer, tiling_.column_loop);
    const auto reuses_shared = [&](const Variable& loop) {
      return !is_product() || !nest_.moves(loop, shared());
    };
    if (!nest_.reduced.empty()) std::ranges::stable_partition(tiling_.outer, std::not_fn(reuses_shared));
    if (!nest_.reduced.empty() && !tiling_.outer.empty() && reuses_shared(tiling_.outer.back())) {
      tiling_.row_loop = tiling_.outer.back();
    } else {
      tiling_.outer.push_back(tiling_.row_loop);
    }
  }

  bool shares_subscript(const Variable& a, const Variable& b) const {
    return std::ranges::any_of(nest_.accesses, [&](const Nest::Access& access) {
      return access.factor && std::ranges::any_of(access.subscripts, [&](const Expr& subscript) {
               return depends_on(subscript, a) && depends_on(subscript, b);
             });
    });
  }

  bool is_window(const Variable& loop) const {
    const auto slides = [&](const Variable& outer) { return shares_subscript(loop, outer); };
    return std::ranges::any_of(tiling_.outer, slides) || std::ranges::any_of(nest_.given, slides) ||
           depends_on(nest_.has_term.conditions(), loop);
  }

  /// Picks the loop whose terms an integer instruction takes together: the one that fills its words best. A
  /// word whose parts lie apart has to be assembled, so rows should share it.
  void choose_word_loop() {
    if (!problem_.dot) return;
    const int64_t parts = problem_.dot->depth();
    Variables loops = nest_.reduced;
    std::erase_if(loops, [&](const Variable& loop) {
      return shares_subscript(loop, tiling_.column_loop) && is_window(loop);
    });
    if (loops.empty()) return;
    word_loop_ = std::ranges::min(std::views::reverse(loops), {}, [&](const Variable& loop) {
      const int64_t extent = problem_.nominal_extent(loop);
      const double assembly = problem_.lies_in_words(loop, 0)            ? 1
                              : shares_subscript(loop, tiling_.row_loop) ? 4
                                                                         : 3;
      return assembly * static_cast<double>(intarsia::ceil_div(extent, parts)) / static_cast<double>(extent);
    });
    tiling_.parts = parts;
  }

  /// Windows go outermost, so that the tests for padding stay out of the long loops.
  void order_reduced_loops() {
    int64_t taps = 1;
    for (const Variable& loop : nest_.reduced) {
      const int64_t extent = loop.extent().as_constant().value_or(kMostUnrolledTaps + 1);
      if (loop == word_loop_ || !shares_subscript(loop, tiling_.row_loop) ||
          extent > kMostUnrolledTaps / taps)
        continue;
      taps *= std::max<int64_t>(extent, 1);
      tiling_.unrolled.push_back(loop);
    }
    tiling_.reduced = nest_.reduced;
    std::ranges::stable_sort(tiling_.reduced, {}, [&](const Variable& loop) {
      return loop == word_loop_                              ? 3
             : std::ranges::contains(tiling_.unrolled, loop) ? 1
             : is_window(loop)                               ? 0
                                                             : 2;
    });
  }

  int64_t taps() const { return constant_value(product(extents(tiling_.unrolled))); }

  bool fits(int64_t rows, int64_t vectors) const {
    // Rows that slide share their words, which then wait in registers.
    const bool slides = word_loop_ && shares_subscript(*word_loop_, tiling_.row_loop);
    if (!streams_vectors()) return problem_.cpu.holds_product_tile(rows + (slides ? 1 : 0), vectors);
    const int64_t totals = rows * std::max<int64_t>(std::ssize(reductions_of(problem_.group)), 1);
    return vectors * (totals + 1 + (taps() > 1 ? rows + taps() - 1 : 1)) <= problem_.cpu.vector_registers;
  }

  /// The cycles that a tile takes for one term. Below the limit of the multipliers, fewer loads are better.
  double cycles(int64_t rows, int64_t vectors) const {
    if (rows == 0 || vectors == 0) return 0;
    const machine::Cpu& cpu = problem_.cpu;
    const double arithmetic = static_cast<double>(rows * vectors) / cpu.vector_pipes;
    // A product's tile of one vector has a broadcast for each multiply, and waits for those.
    const double broadcasts = streams_vectors() ? 0 : kBroadcastCycles * static_cast<double>(rows + vectors);
    const auto loads = static_cast<double>(rows * (streams_vectors() ? vectors : 1) + 3 * vectors);
    return std::max({arithmetic, broadcasts, static_cast<double>(cpu.vector_latency)}) + 0.08 * loads + 0.25;
  }

  /// A free extent is taken to end half way through a tile.
  double total_cycles(int64_t rows, int64_t vectors) const {
    const auto height = tiling_.row_loop.extent().as_constant();
    const auto panel = [&](int64_t count) {
      if (!height)
        return cycles(rows, count) *
               (static_cast<double>(problem_.nominal_extent(tiling_.row_loop)) / rows + 0.5);
      const int64_t whole = *height / rows;
      return cycles(rows, count) * static_cast<double>(whole) + cycles(*height % rows, count);
    };
    const int64_t columns = intarsia::ceil_div(problem_.nominal_extent(tiling_.column_loop), tiling_.lanes);
    if (!tiling_.column_loop.extent().is_constant())
      return panel(vectors) * (static_cast<double>(columns) / vectors + 0.5);
    const int64_t whole = columns / vectors;
    return panel(vectors) * static_cast<double>(whole) + panel(columns % vectors);
  }

  void choose_tile() {
    if (problem_.unrolls_table(tiling_.column_loop)) {
      tiling_.vectors = intarsia::ceil_div(problem_.nominal_extent(tiling_.column_loop), tiling_.lanes);
      return;
    }
    const auto step = streamed_step(tiling_.row_loop);
    // Rows a whole number of pages apart fall into one set of the first cache.
    const bool is_addressed = !step || !step->is_constant() || step->constant_term() % 4096 == 0 ||
                              !tiling_.row_loop.extent().is_constant();
    const int64_t most_rows = std::clamp<int64_t>(tiling_.row_loop.extent().range().high, 1,
                                                  is_addressed ? kMostAddressedRows : kMostRows);
    const int64_t most_vectors = std::clamp<int64_t>(
        intarsia::ceil_div(tiling_.column_loop.extent().range().high, tiling_.lanes), 1, kMostVectors);
    double best = std::numeric_limits<double>::infinity();
    for (int64_t vectors = 1; vectors <= most_vectors; ++vectors) {
      for (int64_t rows = 1; rows <= most_rows && fits(rows, vectors); ++rows) {
        if (const double total = total_cycles(rows, vectors); total < best) {
          best = total;
          tiling_.rows = rows;
          tiling_.vectors = vectors;
        }
      }
    }
  }

  /// While the shared operand stays in cache, rows go outside, so that the result is written in order. Else
  /// each panel of it meets as many rows as the cache holds before the next one is fetched.
  void place_panel_loop() {
    tiling_.panel_depth = tiling_.outer.size();
    if (!is_product() || streams_vectors()) return;
    int64_t panel_row = byte_size(problem_.group.anchor->operand(shared())->element());
    int64_t tile_row = byte_size(problem_.group.anchor->operand(streamed())->element());
    for (const Variable& loop : nest_.reduced) {
      panel_row = checked_mul(panel_row, problem_.nominal_extent(loop));
      if (!is_window(loop)) tile_row *= problem_.nominal_extent(loop);
    }
    if (checked_mul(panel_row, problem_.nominal_extent(tiling_.column_loop)) <= problem_.cpu.l2_bytes / 4)
      return;

    int64_t bytes = tile_row * tiling_.rows;  // Of one iteration of the loop in question.
    while (tiling_.panel_depth > 0 && !nest_.moves(tiling_.outer[tiling_.panel_depth - 1], shared())) {
      const Variable& loop = tiling_.outer[--tiling_.panel_depth];
      const int64_t count =
          intarsia::ceil_div(problem_.nominal_extent(loop), loop == tiling_.row_loop ? tiling_.rows : 1);
      const int64_t fitting = std::max(problem_.cpu.l2_bytes / 2 / bytes,
                                       intarsia::ceil_div(kFewestRowsInChunk * tile_row, bytes));
      if (count > fitting || (!loop.extent().is_constant() && tiling_.panel_depth == 0)) {
        tiling_.chunk = fitting;
        return;
      }
      bytes *= count;
    }
  }

  /// A small tile has too little work in a term to hide the loop's own instructions.
  void choose_depth() {
    if (!is_product() || tiling_.reduced.empty()) return;
    if (is_window(tiling_.reduced.back())) {
      // Unrolled, a window's tests for padding become constant.
      const int64_t taps = tiling_.reduced.back().extent().range().high;
      if (word_loop_ && taps <= kMostUnrolledTaps + 1)
        tiling_.depth = std::max<int64_t>(intarsia::ceil_div(taps, tiling_.parts), 1);
      return;
    }
    // Unrolled, the results between instructions would crowd the sums out of the registers.
    if (word_loop_ && problem_.dot->instructions > 1 &&
        tiling_.rows * tiling_.vectors * 2 > problem_.cpu.vector_registers)
      return;
    const int64_t depth = std::min(kFewestMultipliesInStep / (tiling_.rows * tiling_.vectors), kMostDepth);
    if (problem_.nominal_extent(tiling_.reduced.back()) >= 4 * depth * tiling_.parts)
      tiling_.depth = std::bit_floor<uint64_t>(std::max<int64_t>(depth, 1));
  }

  const Problem& problem_;
  const Nest& nest_;
  Tiling tiling_;
  std::optional<Variable> word_loop_;
};

}  // namespace

Tiling choose_tiling(const Problem& problem, const Variable& column_loop) {
  return TilingChooser(problem, column_loop).run();
}

void pack_weights(Problem& problem, const Tiling& tiling) {
  for (const Nest::Access& access : problem.nest.accesses) {
    if (!problem.is_packable(access, tiling.column_loop)) continue;
    const Exprs& subscripts = access.subscripts;
    const auto is_column = [&](int axis) { return depends_on(subscripts[axis], tiling.column_loop); };
    std::vector<int> order(subscripts.size());
    std::ranges::iota(order, 0);
    const int column = *std::ranges::find_if(order, is_column);
    // Blocks help only if each panel starts one.
    const bool is_blocked = (subscripts[column] - tiling.column_loop) % tiling.panel_width() == 0 &&
                            tiling.tail != Tail::Method::Overlap;
    std::ranges::stable_sort(order, {}, [&](int axis) -> int64_t {
      if (is_column(axis)) return is_blocked ? 0 : std::ssize(tiling.reduced) + 1;
      const auto loop = std::ranges::find_if(
          tiling.reduced, [&](const Variable& v) { return depends_on(subscripts[axis], v); });
      return loop == tiling.reduced.end() ? -1 : 1 + (loop - tiling.reduced.begin());
    });
    std::vector<Layout::Digit> digits = Layout::ordered(order).digits();
    if (is_blocked && tiling.panel_width() > 1) digits.push_back({column, tiling.panel_width()});
    const auto summed = std::ranges::find_if(order, [&](int axis) {
      return tiling.parts > 1 && !is_column(axis) && depends_on(subscripts[axis], tiling.reduced.back());
    });

    if (summed != order.end()) digits.push_back({*summed, tiling.parts});
    problem.storages.at(access.tensor).layout = Layout(std::move(digits));
  }
}

}  // namespace intarsia::schedule::cpu
