#pragma once

#include "kernel/tile/builder.h"

/// The operations on whole tiles. All but `gemm` are spread loops, which later passes treat like any other.
namespace intarsia::kernel {

/// The box of `tile` that starts at `corner` and has the shape of `like`, lined up with the last axes.
Tile box_at(const Tile& tile, const Exprs& corner, const Tile& like);

/// The shapes must agree, but for axes of one element. Casts as it goes.
void copy(TileBuilder& builder, const Tile& source, const Tile& target);
/// As `copy`, with `TileBuilder::accumulate` for each element.
void accumulate(TileBuilder& builder, Scalar function, const Tile& source, const Tile& target);
void fill(TileBuilder& builder, const Tile& tile, const Term& term);

struct GemmOptions {
  bool transpose_a = false, transpose_b = false;
  WarpPolicy policy = WarpPolicy::Square;
  /// The condition on which the old elements of `c` are dropped.
  Term clears = Expr(0);
};

/// `c += a * b`. Sums are kept in at least 32 bits.
void gemm(TileBuilder& builder, const Tile& a, const Tile& b, const Tile& c, const GemmOptions& options = {});

struct Reduction {
  Scalar function;
  int64_t axis = -1;
  /// Whether the target's old elements are dropped, and not combined with the results.
  bool clears = true;
  bool takes_magnitudes = false;
};

/// The target may keep the reduced axis, with one element.
void reduce(TileBuilder& builder, const Tile& source, const Tile& target, const Reduction& reduction);

/// The running totals along an axis, each with its own element. The tiles may be the same.
void scan(TileBuilder& builder, Scalar function, const Tile& source, const Tile& target, int64_t axis,
          bool reverse);

struct Window {
  int64_t size, stride = 1, dilation = 1, padding = 0;
};

/// Fills `columns` with tile (`row_tile`, `column_tile`) of the matrix that has a row for each position of a
/// square window over an NHWC image, and a column for each tap and channel.
void im2col(TileBuilder& builder, const Tile& image, const Tile& columns, const Expr& row_tile,
            const Expr& column_tile, const Window& window);

/// The int32 tensor to which kernels print. Its first element counts the records, those that did not fit too.
/// From the second row on, each row is a message's number, a position, and the 64 bits of a number, low word
/// first.
Type log_type();
/// Adds a record to the log for a scalar, whose position is -1, or for each element of a tile. Types narrower
/// than 32 bits are widened first.
void print(TileBuilder& builder, const Tile& log, int64_t message, const Term& term);
void print(TileBuilder& builder, const Tile& log, int64_t message, const Tile& tile);

}  // namespace intarsia::kernel
