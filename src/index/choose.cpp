// The operations that pick among values: min, max, select, look-up and, bit by bit, xor.

#include <algorithm>
#include <bit>

#include "index/expr.h"

namespace intarsia::index {
namespace {

/// Compares the ranges first, so that a huge constant never meets a subtraction.
bool provably_at_most(const Expr& a, const Expr& b) {
  if (a.range().high <= b.range().low) return true;
  return a.range().low <= b.range().high && provably_nonnegative(b - a);
}

Expr commutative(AtomKind kind, const Expr& a, const Expr& b, Range range) {
  if (range.low == range.high) return range.low;
  return Expr(make_atom({kind, a < b ? Exprs{a, b} : Exprs{b, a}, range}));
}

}  // namespace

Expr min(const Expr& a, const Expr& b) {
  if (provably_at_most(a, b)) return a;
  if (provably_at_most(b, a)) return b;
  return commutative(AtomKind::Min, a, b,
                     {std::min(a.range().low, b.range().low), std::min(a.range().high, b.range().high)});
}

Expr max(const Expr& a, const Expr& b) {
  if (provably_at_most(a, b)) return b;
  if (provably_at_most(b, a)) return a;
  return commutative(AtomKind::Max, a, b,
                     {std::max(a.range().low, b.range().low), std::max(a.range().high, b.range().high)});
}

Expr select(const Expr& test, const Expr& a, const Expr& b) {
  if (a == b || provably_nonnegative(test)) return a;
  if (provably_nonnegative(-1 - test)) return b;
  const Range range{std::min(a.range().low, b.range().low), std::max(a.range().high, b.range().high)};
  return Expr(make_atom({AtomKind::Select, {test, a, b}, range}));
}

Expr pick(std::span<const Expr> choices, const Expr& position) {
  Expr chosen = choices.empty() ? 0 : choices[0];
  for (int64_t i = 1; i < choices.size(); ++i) chosen = select(position - i, choices[i], chosen);
  return chosen;
}

Expr operator^(const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) return a.constant_term() ^ b.constant_term();
  if (a == 0 || b == 0) return a + b;
  if (a == b) return 0;
  // The low bits that one side leaves alone come out, which is how the runs of a swizzle show.
  if (const int64_t run = std::max(alignment(a), alignment(b)); run > 1)
    return ((a / run) ^ (b / run)) * run + a % run + b % run;
  // It needs no more bits than the operands do.
  const int64_t low = std::min(a.range().low, b.range().low);
  const auto largest = static_cast<uint64_t>(std::max({a.range().high, b.range().high, ~low}));
  const auto ones = static_cast<int64_t>(std::bit_ceil(largest + 1) - 1);
  const Range range{low >= 0 ? 0 : ~ones, ones};
  return commutative(AtomKind::Xor, a, b, range);
}

Expr lookup(std::vector<int64_t> table, const Expr& position) {
  const auto entry = [&](int64_t i) {
    return table.begin() + std::clamp<int64_t>(i, 0, std::ssize(table) - 1);
  };
  const auto [low, high] = std::minmax_element(entry(position.range().low), entry(position.range().high) + 1);
  const Range range{*low, *high};
  if (range.low == range.high) return range.low;
  const int64_t step = table[1] - table[0];
  if (std::ranges::adjacent_find(table, [&](int64_t a, int64_t b) { return b - a != step; }) == table.end()) {
    return min(max(position, 0), std::ssize(table) - 1) * step + table[0];
  }
  return Expr(make_atom(
      {.kind = AtomKind::Lookup, .operands = {position}, .range = range, .table = std::move(table)}));
}

}  // namespace intarsia::index
