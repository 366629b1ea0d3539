#pragma once

#include "schedule/cpu/tail.h"

namespace intarsia::schedule::cpu {

/// How to cut a group's result into tiles that are accumulated in registers.
///
/// A tile is `rows` positions of one loop by `vectors` vectors along another. In a product, each step loads
/// the vectors of one operand once for all rows, and an element of the other once for each row. The tiles
/// that share their columns form a panel.
struct Tiling {
  /// Either may be a stand-in with an extent of 1.
  Variable column_loop, row_loop;
  int64_t lanes = 1, vectors = 1, rows = 1;
  Tail::Method tail = Tail::Method::Mask;

  /// The loops over terms, outermost first, and those among them that slide a window along the rows. The
  /// latter are unrolled, so that rows share their loads and the tests for padding become constant.
  Variables reduced = {}, unrolled = {};

  /// The parallel loops other than the column loop, outermost first and ending in the row loop. The loop over
  /// panels goes outside `outer[panel_depth]`, or innermost if there is no such loop. It goes inside chunks
  /// of that loop, of at most `chunk` iterations or tiles, if those are limited.
  Variables outer = {};
  size_t panel_depth = 0;
  std::optional<int64_t> chunk = {};

  /// A step of the innermost loop over terms is `depth` unrolled instructions, each of which takes `parts`
  /// terms.
  int64_t depth = 1, parts = 1;

  int64_t panel_width() const { return lanes * vectors; }
  /// The iterations of one of the outer loops, counting the row loop in tiles.
  Expr iterations(const Variable& loop) const { return ceil_div(loop.extent(), loop == row_loop ? rows : 1); }
  /// Chunks are made equal, so that few blocks are empty and threads get equal shares.
  Expr chunks() const { return chunk ? ceil_div(iterations(outer[panel_depth]), *chunk) : 1; }
  Expr chunk_length() const { return max(ceil_div(iterations(outer[panel_depth]), chunks()), 0); }
};

Tiling choose_tiling(const Problem& problem, const Variable& column_loop);

/// Stores the constant operand of a product in the order in which the tiles read it, panel by panel.
void pack_weights(Problem& problem, const Tiling& tiling);

}  // namespace intarsia::schedule::cpu
