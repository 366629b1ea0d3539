#include "kernel/gpu/partitions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "kernel/gpu/ops.h"
#include "kernel/tile/touches.h"
#include "support/arithmetic.h"

namespace intarsia::kernel {
namespace {

using Digit = Partition::Digit;
using machine::Gpu;

constexpr int64_t kNominalExtent = 1024;

std::vector<int64_t> divisors(int64_t number) {
  std::vector<int64_t> found;
  for (int64_t divisor = 1; divisor <= number; ++divisor) {
    if (number % divisor == 0) found.push_back(divisor);
  }
  return found;
}

/// Puts digits before those of a partition, and leaves out any of extent 1.
void prepend(std::vector<Digit>& digits, std::initializer_list<Digit> more) {
  digits.insert(digits.begin(), more);
  std::erase_if(digits, [](const Digit& digit) { return digit.extent == 1; });
}

/// The warps lie in a grid, in which each takes `pairs` of the instruction's tiles side by side.
ProductLayout tile_warps(const machine::MatrixInstruction& row, int64_t rows, int64_t columns, int64_t spare,
                         int64_t pairs) {
  constexpr int kReplica = Partition::kReplica;
  ProductLayout layout{&row, row.a, row.b, row.c};
  prepend(layout.a.threads, {{kReplica, spare}, {kReplica, columns}, {0, rows, row.m}});
  prepend(layout.b.threads, {{kReplica, spare}, {0, columns, pairs * row.n}, {kReplica, rows}});
  prepend(layout.c.threads, {{kReplica, spare}, {1, columns, pairs * row.n}, {0, rows, row.m}});
  prepend(layout.b.registers, {{0, pairs, row.n}});
  prepend(layout.c.registers, {{1, pairs, row.n}});
  return layout;
}

/// Whether the types and factors of a product suit `wgmma`. A buffer that the user has laid out is flat.
bool suits_groups(const Op& gemm) {
  const auto is_matrix = [&](size_t operand) {
    const Exprs& subscripts = gemm.map(operand).results;
    const Exprs own{gemm.axes[operand - 1], gemm.axes[2]};
    if (subscripts.size() < 2 || !std::ranges::is_permutation(std::span(subscripts).last(2), own))
      return false;
    const Op& buffer = *gemm.operand(operand);
    return buffer.variant != Memory::Shared ||
           (buffer.shape().back() % GroupProduct::kDepth == 0 && *(buffer.shape().end() - 2) % 8 == 0);
  };
  return is_half(gemm.operand(1)->element()) && is_matrix(1) && is_matrix(2) &&
         gemm.operand(2)->variant == Memory::Shared &&
         constant_value(gemm.axes[1].extent()) <= GroupProduct::kMostColumns;
}

/// Each thread takes a few rows, and runs of columns.
Partition outer_products(int64_t m, int64_t n, int64_t threads) {
  Partition best;
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const int64_t run : {4, 2, 1}) {
    for (const int64_t columns : divisors(threads)) {
      const int64_t height = intarsia::ceil_div(m, threads / columns);
      const int64_t runs = intarsia::ceil_div(n, columns * run);
      const int64_t cost = height * runs * run + 2 * (height + runs * run) + runs;
      if (n % run != 0 || cost >= least) continue;
      least = cost;
      best = {};
      // A loop over an axis of one element has no counter that a digit could follow.
      prepend(best.threads, {{m > 1 ? 0 : Partition::kReplica, threads / columns},
                             {n > 1 ? 1 : Partition::kReplica, columns, run}});
      prepend(best.registers, {{1, run}});
    }
  }
  return best;
}

/// The widest run along an axis in which an access is consecutive and aligned, or 0 if it is not consecutive
/// at all.
int64_t widest_run(const Touch& touch, const Variable& axis) {
  for (int64_t run = Gpu::kWidestAccess / byte_size(touch.buffer()->element()); run > 1; run /= 2) {
    const Variable lane("lane", run);
    const Expr offset =
        index::Substitution(axis, Variable("run", axis.extent() / run) * run + lane)(touch.offset());
    if (axis.extent() % run == 0 && stride(offset, lane) == Expr(1) && alignment(offset - lane) >= run)
      return run;
  }
  return depends_on(touch.subscripts().empty() ? 0 : touch.subscripts().back(), axis) ? 1 : 0;
}

/// Deals threads to the axes, innermost first, so that the fewest steps cover them.
struct Dealer {
  std::vector<int64_t> extents, counts, best;
  double least = std::numeric_limits<double>::infinity();

  void deal(int64_t threads, double cost) {
    if (counts.size() == extents.size()) {
      // A short row of threads touches more cache lines.
      cost *= counts.empty() ? 1 : 1 + 2.0 / static_cast<double>(counts[0]);
      if (cost < least) std::tie(least, best) = std::tuple(cost, counts);
      return;
    }
    const int64_t extent = extents[counts.size()];
    for (const int64_t count : divisors(threads)) {
      counts.push_back(count);
      deal(threads / count, cost * static_cast<double>(intarsia::ceil_div(extent, count)));
      counts.pop_back();
      if (count >= extent) break;
    }
  }
};

}  // namespace

std::optional<Partition> ProductLayout::of_factor(const Op& gemm, size_t operand) const {
  const Variables axes{gemm.axes[operand - 1], gemm.axes[2]};
  const Exprs& subscripts = gemm.map(operand).results;
  if (!instruction || !std::ranges::is_permutation(subscripts, index::to_exprs(axes))) return std::nullopt;
  return (operand == 1 ? a : b).project(axes, subscripts);
}

std::vector<ProductLayout> product_layouts(const Op& gemm, const Gpu& gpu, int64_t threads,
                                           WarpPolicy policy) {
  const std::vector<int64_t> size = constant_values(extents(gemm.axes));
  const auto row = std::ranges::find_if(gpu.instructions, [&](const machine::MatrixInstruction& each) {
    return each.sum == gemm.operand(0)->element() && each.operand == gemm.operand(1)->element() &&
           each.operand == gemm.operand(2)->element() && size[2] % each.k == 0 && threads % gpu.warp == 0;
  });
  std::multimap<std::pair<int64_t, int64_t>, ProductLayout> ranked;
  const int64_t warps = threads / gpu.warp;
  for (const int64_t rows : row == gpu.instructions.end() ? std::vector<int64_t>() : divisors(warps)) {
    for (const int64_t columns : divisors(warps / rows)) {
      if (size[0] % (rows * row->m) != 0 || size[1] % (columns * row->n) != 0) continue;
      const int64_t spare = warps / rows / columns;
      const int64_t cost = policy == WarpPolicy::FullRow      ? columns
                           : policy == WarpPolicy::FullColumn ? rows
                                                              : size[0] / rows + size[1] / columns;
      ProductLayout layout =
          tile_warps(*row, rows, columns, spare, size[1] % (2 * columns * row->n) == 0 ? 2 : 1);
      layout.is_grouped = gpu.has_group_product && rows == warps && threads % GroupProduct::kThreads == 0 &&
                          suits_groups(gemm);
      ranked.emplace(std::pair(spare, layout.is_grouped ? 0 : cost), layout);
    }
  }
  std::vector<ProductLayout> layouts;
  for (const auto& [rank, layout] : ranked) layouts.push_back(layout);
  layouts.push_back({.c = outer_products(size[0], size[1], threads)});
  return layouts;
}

ProductLayout product_layout(const Op& gemm, const Gpu& gpu, const Partition& sums) {
  const std::vector<ProductLayout> layouts =
      product_layouts(gemm, gpu, sums.thread_count(), WarpPolicy::Square);
  const auto found = std::ranges::find(layouts, sums, &ProductLayout::c);
  return found == layouts.end() ? ProductLayout{.c = sums} : *found;
}

Partition coalesced_partition(const Op& spread, int64_t threads) {
  const int rank = static_cast<int>(spread.axes.size());
  std::vector<Touch> memory = touches(spread.regions[0]);
  std::erase_if(memory, [](const Touch& touch) {
    return touch.memory() == Memory::Local || touch.memory() == Memory::Fragment;
  });
  int inner = rank - 1;
  int64_t run = 1;
  for (int axis = 0, best = 0; axis < rank; ++axis) {
    int votes = 0;
    std::array<int64_t, 2> runs{};  // Of shared memory, and of the arguments.
    for (const Touch& touch : memory) {
      const bool is_global = is_argument(*touch.buffer());
      const int64_t own = widest_run(touch, spread.axes[axis]);
      votes += own == 0 ? 0 : is_global ? 3 : 1;
      runs.at(is_global) = std::max(runs.at(is_global), own);
    }
    if (votes > 0 && votes >= best)
      std::tie(best, inner, run) = std::tuple(votes, axis, runs.at(runs[1] > 0));
  }

  std::vector<int> order;
  Dealer dealer;
  for (int axis = rank - 1; axis >= 0; --axis)
    order.insert(axis == inner ? order.begin() : order.end(), axis);
  int64_t points = 1;
  for (const int axis : order)
    points *= dealer.extents.emplace_back(
        std::max<int64_t>(spread.axes[axis].extent().as_constant().value_or(kNominalExtent), 1));
  // Narrower runs keep more threads busy, but a word is the least that is worth an instruction.
  while (run > 4 && points / run < threads) run /= 2;
  if (rank > 0) dealer.extents[0] = intarsia::ceil_div(dealer.extents[0], run);
  dealer.deal(threads, 1);

  Partition partition;
  for (int i = 0; i < rank; ++i) prepend(partition.threads, {{order[i], dealer.best[i], i == 0 ? run : 1}});
  prepend(partition.threads, {{Partition::kReplica, threads / partition.thread_count()}});
  prepend(partition.registers, {{inner, run}});
  return partition;
}

}  // namespace intarsia::kernel
