#include "schedule/cpu/tiles.h"

#include <algorithm>
#include <bit>

#include "schedule/cpu/prefetch.h"
#include "support/arithmetic.h"

namespace intarsia::schedule::cpu {
namespace {

using kernel::Loop;

/// With more edge tiles than this, code of their own would take too long to compile.
constexpr size_t kMostEdgeVersions = 4;

/// A tile's place along one of its two loops.
struct Span {
  Expr start;
  int64_t count;  ///< Of rows or vectors.
  bool is_interior;
  /// Whether vectors that would pass the end step back, and are not masked.
  bool overlaps = false;
  /// Whether a last vector of constant length is cut into narrower whole ones, and is not masked.
  bool is_cut = false;
};

class TileEmitter {
 public:
  TileEmitter(const Region& region, const Problem& problem, const Tiling& tiling)
      : builder_(region.builder),
        blocks_(region.loops),
        problem_(problem),
        prefetches_(plan_prefetches(problem, tiling)),
        nest_(problem.nest),
        tiling_(tiling),
        emitter_(builder_, problem.group, problem.storages),
        values_(region.given),
        part_("part", tiling.parts) {
    const auto uses = [](const Variable& loop) {
      return [&loop](const Expr& e) { return depends_on(e, loop); };
    };
    const auto splits_word = [&](const Expr& e) {
      return tiling.parts > 1 && depends_on(e, tiling.reduced.back());
    };
    const Predicate whole = nest_.has_term.filter(std::not_fn(splits_word));
    part_guards_ = nest_.has_term.filter(splits_word);
    lane_guards_ = whole.filter(uses(tiling.column_loop));
    const Predicate others = whole.filter(std::not_fn(uses(tiling.column_loop)));
    row_guards_ = others.filter(uses(tiling.row_loop));
    tile_guards_ = others.filter(std::not_fn(uses(tiling.row_loop)));
  }

  void run() { emit_blocks(0, {}); }

 private:
  void emit_panels(const std::function<void()>& body) {
    builder_.loop(blocks_, "panel", ceil_div(tiling_.column_loop.extent(), tiling_.panel_width()),
                  [&](const Expr& panel) {
                    panel_ = panel;
                    body();
                  });
  }

  /// Emits the parallel loops from `outer[depth]` inwards. Blocks where `exists` is false do nothing.
  void emit_blocks(size_t depth, const Predicate& exists) {
    if (depth == tiling_.outer.size()) {
      const auto tiles = [&] { builder_.when(exists, [&] { emit_versions(); }); };
      depth == tiling_.panel_depth ? emit_panels(tiles) : tiles();
      return;
    }
    const Expr total = tiling_.iterations(tiling_.outer[depth]);
    const auto emit_range = [&](const Expr& start, const Expr& count) {
      builder_.loop(blocks_, depth + 1 == tiling_.outer.size() ? "tile" : "i", count,
                    [&](const Expr& counter) {
                      Predicate inside = exists;
                      inside.require(total - 1 - start - counter);
                      row_tile_ = start + counter;
                      values_.set(tiling_.outer[depth], start + counter);
                      emit_blocks(depth + 1, inside);
                    });
    };
    if (depth != tiling_.panel_depth) {
      emit_range(0, total);
      return;
    }
    const Expr length = tiling_.chunk_length();
    builder_.loop(blocks_, "chunk", tiling_.chunks(),
                  [&](const Expr& chunk) { emit_panels([&] { emit_range(chunk * length, length); }); });
  }

  void emit_versions() {
    const Expr& columns = tiling_.column_loop.extent();
    const int64_t width = tiling_.panel_width();
    const auto rows = [&](const Span& span) {
      for_row_versions([&](const Span& row_span) { emit_tile(row_span, span); });
    };
    // The bound shows that the words of a whole panel lie inside their buffer, so that they need no mask.
    const Expr whole_panel =
        tiling_.parts > 1 && columns.is_constant() ? min(panel_, max(columns / width - 1, 0)) : panel_;
    builder_.when(
        {columns / width - 1 - panel_}, [&] { rows({whole_panel * width, tiling_.vectors, true}); },
        [&] {
          const int64_t left = columns.is_constant() ? columns.constant_term() % width : width;
          const Span edge{columns / width * width, intarsia::ceil_div(left, tiling_.lanes), false};
          builder_.when(
              {tiling_.tail == Tail::Method::Overlap ? columns - tiling_.lanes : -1},
              [&] { rows({edge.start, edge.count, false, true}); }, [&] { rows(edge); });
        });
  }

  bool is_along_rows(const Expr& condition) const {
    return depends_on(condition, tiling_.row_loop) && !depends_on(condition, tiling_.column_loop);
  }

  /// Where tile number `tile` is whole and meets no padding.
  Predicate is_interior(const Expr& tile) const {
    const Variable row("row", tiling_.rows);
    index::Substitution values = values_;
    for (const Variable& loop : tiling_.reduced) values.erase(loop);
    values.set(tiling_.row_loop, tile * tiling_.rows + row);
    Variables loops = tiling_.reduced;
    loops.push_back(row);
    Predicate interior = nest_.has_term.filter([&](const Expr& e) { return is_along_rows(e); })
                             .substitute(values)
                             .for_all(loops);
    interior.require(tiling_.row_loop.extent() / tiling_.rows - 1 - tile);
    return interior;
  }

  /// The tiles that are not interior, if they are known and few.
  std::optional<std::vector<int64_t>> edge_tiles() const {
    const auto count = tiling_.iterations(tiling_.row_loop).as_constant();
    if (!count || !tiling_.row_loop.extent().is_constant()) return std::nullopt;
    // The conditions are linear, so the interior is one range.
    std::vector<int64_t> edges;
    int64_t low = 0;
    for (; low < *count && edges.size() <= kMostEdgeVersions && !is_interior(low).always(); ++low)
      edges.push_back(low);
    for (int64_t high = *count - 1;
         high > low && edges.size() <= kMostEdgeVersions && !is_interior(high).always(); --high) {
      edges.push_back(high);
    }
    return edges.size() <= kMostEdgeVersions ? std::optional(edges) : std::nullopt;
  }

  void for_row_versions(const std::function<void(const Span&)>& body) {
    const int64_t rows = tiling_.rows;
    const auto interior = [&] { body({row_tile_ * rows, rows, true}); };
    const auto edges = edge_tiles();
    if (!edges) {
      builder_.when(is_interior(row_tile_), interior, [&] { body({row_tile_ * rows, rows, false}); });
      return;
    }
    const int64_t height = constant_value(tiling_.row_loop.extent());
    const std::function<void(size_t)> from = [&](size_t next) {
      if (next == edges->size()) return interior();
      const int64_t tile = (*edges)[next];
      const bool is_only_one_left = next + 1 == intarsia::ceil_div(height, rows);
      builder_.when(
          is_only_one_left ? Predicate{} : Predicate{row_tile_ - tile, tile - row_tile_},
          [&] { body({tile * rows, std::min(rows, height - tile * rows), false}); }, [&] { from(next + 1); });
    };
    from(0);
  }

  void for_each_column(const Span& columns, const std::function<void(const Lanes&)>& body) {
    const int64_t width = tiling_.lanes;
    if (columns.is_cut) return for_each_cut_column(columns, body);
    if (!columns.overlaps && !problem_.unrolls_table(tiling_.column_loop))
      return for_each_vector(builder_, columns.start, columns.count, width, body);
    // One by one, so that the vectoriser sees where each starts.
    for (int64_t vector = 0; vector < columns.count; ++vector) {
      Expr start = columns.start + vector * width;
      if (columns.overlaps) start = min(start, tiling_.column_loop.extent() - width);
      for_each_vector(builder_, start, 1, width,
                      [&](const Lanes& lanes) { body({lanes.position, lanes.lane, {vector, lanes.lane}}); });
    }
  }

  void for_each_cut_column(const Span& columns, const std::function<void(const Lanes&)>& body) {
    const int64_t length = constant_value(tiling_.column_loop.extent() - columns.start);
    for (int64_t done = 0; done < length;) {
      const int64_t width = std::bit_floor<uint64_t>(std::min(length - done, tiling_.lanes));
      for_each_vector(builder_, columns.start + done, 1, width, [&](const Lanes& lanes) {
        body({lanes.position, lanes.lane, {done / tiling_.lanes, done % tiling_.lanes + lanes.lane}});
      });
      done += width;
    }
  }

  /// Visits each element of a tile at which `guards` hold, with its place among the totals.
  void for_each_element(const Span& rows, const Span& columns, const Predicate& guards,
                        const std::function<void(const Site&, const Exprs& slot)>& body) {
    builder_.loop(Loop::Unrolled, "row", rows.count, [&](const Expr& row) {
      values_.set(tiling_.row_loop, rows.start + row);
      Predicate exists = guards.substitute(values_);
      exists.require(tiling_.row_loop.extent() - 1 - rows.start - row);
      builder_.when(rows.is_interior ? Predicate{} : exists, [&] {
        for_each_column(columns, [&](const Lanes& lanes) {
          values_.set(tiling_.column_loop, lanes.position);
          const Predicate inside{columns.is_interior || columns.overlaps
                                     ? 0
                                     : tiling_.column_loop.extent() - 1 - lanes.position};
          body({values_(nest_.point), lanes.lane, inside}, {row, lanes.slot[0], lanes.slot[1]});
        });
      });
    });
  }

  /// Pads the loop to whole steps, with a test on each term. Peeling takes the tests out again.
  void for_each_step(const Variable& loop, const std::function<void()>& body) {
    const Expr words = ceil_div(loop.extent(), tiling_.parts);
    builder_.loop(Loop::Serial, "step", ceil_div(words, tiling_.depth), [&](const Expr& step) {
      builder_.loop(Loop::Unrolled, "term", tiling_.depth, [&](const Expr& term) {
        const Expr word = step * tiling_.depth + term;
        values_.set(loop, word * tiling_.parts + part_);
        builder_.when({words - 1 - word}, body);
      });
    });
  }

  /// Emits the loops over terms from `reduced[depth]` inwards, with each guard as far out as it can go.
  void for_each_term(size_t depth, const Predicate& pending, const std::function<void()>& body) {
    const auto inner = std::span(tiling_.reduced).subspan(depth);
    const auto must_wait = [&](const Expr& condition) {
      return std::ranges::any_of(inner, [&](const Variable& loop) { return depends_on(condition, loop); });
    };
    builder_.when(pending.filter(std::not_fn(must_wait)).substitute(values_), [&] {
      if (inner.empty()) return body();
      if (inner.size() == 1 && tiling_.depth * tiling_.parts > 1) return for_each_step(inner[0], body);
      const Loop kind = std::ranges::contains(tiling_.unrolled, inner[0]) ? Loop::Unrolled : Loop::Serial;
      for_each_point(builder_, kind, inner.first(1), values_,
                     [&] { for_each_term(depth + 1, pending.filter(must_wait), body); });
    });
  }

  void prefetch(const Span& rows, const Span& columns) {
    values_.set(tiling_.row_loop, rows.start);
    values_.set(tiling_.column_loop, columns.start);
    for (const auto& [tensor, offset] : prefetches_)
      builder_.prefetch(problem_.storages.at(tensor).buffer, index::Substitution(part_, 0)(values_(offset)));
  }

  Value accumulate(const Value& reduction, const Span& rows, const Site& site, const Value& total) {
    if (tiling_.parts == 1) return emitter_.accumulate(reduction, site, total);
    const Variable& loop = tiling_.reduced.back();
    Predicate exists =
        part_guards_.filter([&](const Expr& e) { return !rows.is_interior || !is_along_rows(e); })
            .substitute(values_);
    exists.require(loop.extent() - 1 - values_(loop));
    const Word word{
        part_,
        exists,
        loop.extent() - 1 - values_(loop) + part_,
        {problem_.lies_in_words(loop, 0),
         problem_.lies_in_words(loop, 1) || problem_.is_packable(nest_.accesses[1], tiling_.column_loop)},
        *problem_.dot};
    return emitter_.accumulate_word(reduction, site, word, total);
  }

  /// Returns the buffer of totals. `recall` hands the emitter the results of earlier reductions.
  Value reduce(const Value& reduction, const Span& rows, const Span& columns,
               const std::function<void(const Exprs& slot)>& recall) {
    const ElementType type = reduction->element();
    Value totals = builder_.buffer(kernel::Memory::Local, {type, {rows.count, columns.count, tiling_.lanes}});
    for_each_element({0, rows.count, true}, columns, {}, [&](const Site&, const Exprs& slot) {
      builder_.store({totals, slot}, builder_.scalar(type, identity_of(graph::combiner(*reduction), type)));
    });
    for_each_term(0, tile_guards_, [&] {
      prefetch(rows, columns);
      for_each_element(rows, columns, row_guards_, [&](const Site& site, const Exprs& slot) {
        builder_.when(lane_guards_.substitute(values_), [&] {
          recall(slot);
          builder_.store({totals, slot}, accumulate(reduction, rows, site, builder_.load({totals, slot})));
        });
      });
    });
    return totals;
  }

  void emit_tile(const Span& rows, const Span& columns) {
    std::vector<std::pair<Value, Value>> finished;
    const auto recall = [&](const Exprs& slot) {
      for (const auto& [reduction, totals] : finished)
        emitter_.set_result(reduction, builder_.load({totals, slot}));
    };
    for (const Value& reduction : reductions_of(problem_.group))
      finished.emplace_back(reduction, reduce(reduction, rows, columns, recall));
    Span stored = columns;
    stored.is_cut = tiling_.tail == Tail::Method::Cut && !columns.is_interior;
    const auto store = [&] {
      for_each_element(rows, stored, {}, [&](const Site& site, const Exprs& slot) {
        recall(slot);
        emitter_.store(site);
      });
    };
    spreads(problem_.group) ? for_each_term(0, {}, store) : store();
  }

  kernel::Builder& builder_;
  Loop blocks_;
  const Problem& problem_;
  std::vector<Prefetch> prefetches_;
  const Nest& nest_;
  const Tiling& tiling_;
  Emitter emitter_;
  /// The current value of each loop of the nest, and the current tile.
  index::Substitution values_;
  Expr panel_, row_tile_;
  /// Counts the terms that one instruction takes.
  Variable part_;
  /// The conditions for a term to exist, by the finest thing that they differ between.
  Predicate part_guards_, lane_guards_, row_guards_, tile_guards_;
};

}  // namespace

void emit_tiles(const Region& region, const Problem& problem, const Tiling& tiling) {
  TileEmitter(region, problem, tiling).run();
}

}  // namespace intarsia::schedule::cpu
