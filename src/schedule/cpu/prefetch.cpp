#include "schedule/cpu/prefetch.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace intarsia::schedule::cpu {
namespace {

class PrefetchPlanner {
 public:
  PrefetchPlanner(const Problem& problem, const Tiling& tiling)
      : problem_(problem),
        tiling_(tiling),

        terms_(product(extents(tiling.reduced))),
        term_(linearize(index::to_exprs(tiling.reduced), extents(tiling.reduced))) {
    for (const Variable& loop : tiling.reduced) first_term_.set(loop, 0);
  }

  std::vector<Prefetch> run() {
    for (const Nest::Access& access : problem_.nest.accesses) {
      if (problem_.is_packable(access, tiling_.column_loop)) {
        if (access.tensor == problem_.group.anchor->operand(*access.factor)) fetch_next_panel(access);
      } else if (access.factor && exceeds_cache(access)) {
        fetch_next_rows(access);
        fetch_next_band(access);
      }
    }
    return result_;
  }

 private:
  /// The elements in a cache line.
  int64_t line(const Nest::Access& access) const {
    return problem_.cpu.line_bytes / byte_size(access.tensor->element());
  }

  bool exceeds_cache(const Nest::Access& access) const {
    const ir::Type& type = problem_.storages.at(access.tensor).type;
    return problem_.nominal(product(type.shape)) * byte_size(type.element) > problem_.cpu.l2_bytes / 2;
  }

  /// The tiles of a panel share the work. After the last panel come the next kernel's weights.
  void fetch_next_panel(const Nest::Access& access) {
    if (tiling_.panel_depth == tiling_.outer.size()) return;
    Exprs counts;
    Exprs place;
    for (const Variable& loop : std::span(tiling_.outer).subspan(tiling_.panel_depth)) {
      const bool is_chunked = counts.empty() && tiling_.chunk;
      const Expr tile = loop / (loop == tiling_.row_loop ? tiling_.rows : 1);
      counts.push_back(is_chunked ? tiling_.chunk_length() : tiling_.iterations(loop));
      place.push_back(is_chunked ? tile % counts.back() : tile);
    }
    const Expr tiles = product(counts);
    const Expr share = ceil_div(tiling_.panel_width(), tiles);
    const Expr next = problem_.storages.at(access.tensor).offset(first_term_(access.subscripts)) +
                      terms_ * tiling_.panel_width();
    const int64_t lines =
        share.is_constant() ? intarsia::ceil_div(share.constant_term() * tiling_.parts, line(access)) : 1;
    for (int64_t i = 0; i < lines; ++i) {
      result_.push_back(
          {access.tensor, next + (linearize(place, counts) * terms_ + term_) * share + i * line(access)});
    }
  }

  /// For an operand whose rows follow one another.
  void fetch_next_rows(const Nest::Access& access) {
    if (depends_on(access.offset, tiling_.column_loop) || stride(access.offset, tiling_.row_loop) != terms_)
      return;
    result_.push_back({access.tensor, first_term_(access.offset) + (terms_ + term_) * tiling_.rows});
  }

  /// For an image whose channels lie far apart, which leaves the processor too many streams to follow: the
  /// two ends of the tile below this one.
  void fetch_next_band(const Nest::Access& access) {
    Variables around = problem_.nest.given;
    around.insert(around.end(), tiling_.outer.begin(), tiling_.outer.end() - 1);
    if (around.empty() || tiling_.reduced.empty() || depends_on(access.offset, tiling_.column_loop)) return;
    const auto step = [&](const Variable& loop) { return stride(access.offset, loop).value_or(0); };
    if (problem_.nominal(step(tiling_.reduced.back())) < line(access)) return;
    for (const int64_t row : {int64_t{0}, tiling_.rows - 1}) {
      result_.push_back({access.tensor, access.offset + step(around.back()) + step(tiling_.row_loop) * row});
    }
  }

  const Problem& problem_;
  const Tiling& tiling_;

  Expr terms_, term_;
  index::Substitution first_term_;
  std::vector<Prefetch> result_;
};

}  // namespace

std::vector<Prefetch> plan_prefetches(const Problem& problem, const Tiling& tiling) {
  // A gather's position is not known outside the code for its element.
  const bool gathers =
      std::ranges::any_of(problem.group.members, [](const Value& op) { return op->is(graph::kGather); });
  if (!problem.group.anchor->is(graph::kContract) || gathers) return {};
  return PrefetchPlanner(problem, tiling).run();
}

}  // namespace intarsia::schedule::cpu
