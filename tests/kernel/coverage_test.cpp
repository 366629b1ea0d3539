#include "kernel/tile/coverage.h"

#include <gtest/gtest.h>

#include "kernel/tile/builder.h"

namespace intarsia::kernel {
namespace {

using Body = std::function<void(TileBuilder&, const Tile& y)>;

const Variable kSize = tile_size("n");

/// A kernel whose one parameter `y` has the given shape.
Function trace(const Exprs& shape, const Exprs& grid, const Body& body) {
  TileBuilder builder({{"y", {ElementType::F32, shape}}}, grid, 32);
  body(builder, builder.parameter(0));
  return builder.build();
}

bool fills(const Exprs& shape, const Exprs& grid, const Body& body) {
  return is_filled(std::array{trace(shape, grid, body)}, 0);
}

/// Writes at `subscripts(block, i)` for each `i` below `count`.
Body writes(const Expr& count, const std::function<Exprs(const Expr& block, const Expr& i)>& subscripts) {
  return [=](TileBuilder& builder, const Tile& y) {
    builder.for_each_point({count}, [&](const Exprs& point) {
      builder.write(y, subscripts(builder.block_indices()[0], point[0]), 1.0);
    });
  };
}

Body writes_tiles(int64_t step, int64_t count, int64_t start = 0) {
  return writes(count, [=](const Expr& block, const Expr& i) { return Exprs{block * step + i + start}; });
}

void reads(TileBuilder& builder, const Tile& y) { builder.write(y, {0}, builder.read(y, {1})); }

TEST(IsFilled, ByTilesThatReachTheEnd) {
  EXPECT_TRUE(fills({32}, {4}, writes_tiles(8, 8)));
  EXPECT_TRUE(fills({29}, {4}, writes_tiles(8, 8)));
  EXPECT_TRUE(fills({kSize}, {ceil_div(kSize, 8)}, writes_tiles(8, 8)));
  EXPECT_TRUE(
      fills({8, 4}, {4}, writes(8, [](const Expr& block, const Expr& i) { return Exprs{i, block}; })));
}

TEST(IsFilled, NotWhereAnElementIsLeftOut) {
  EXPECT_FALSE(fills({33}, {4}, writes_tiles(8, 8)));
  EXPECT_FALSE(fills({32}, {4}, writes_tiles(8, 7)));
  EXPECT_FALSE(fills({32}, {4}, writes_tiles(8, 8, 1)));
  EXPECT_FALSE(fills({kSize}, {kSize / 8}, writes_tiles(8, 8)));
  EXPECT_FALSE(fills({8, 8}, {1}, writes(8, [](const Expr&, const Expr& i) { return Exprs{i, i}; })));
}

TEST(IsFilled, NotByAGridThatMayBeEmpty) {
  EXPECT_TRUE(fills({8}, {2}, writes_tiles(0, 8)));
  EXPECT_FALSE(fills({8}, {kSize}, writes_tiles(0, 8)));
}

TEST(IsFilled, NotThroughASliceThatDropsWrites) {
  EXPECT_FALSE(fills(
      {8}, {1}, [](TileBuilder& builder, const Tile& y) { writes_tiles(8, 8)(builder, y.slice({0}, {7})); }));
}

TEST(IsFilled, NotUnderABranch) {
  EXPECT_FALSE(fills({32}, {4}, [](TileBuilder& builder, const Tile& y) {
    builder.open_if(Predicate{builder.block_indices()[0] - 1});
    writes_tiles(8, 8)(builder, y);
    builder.close();
  }));
}

TEST(IsFilled, NotByATriangle) {
  EXPECT_FALSE(fills({8, 8}, {8}, [](TileBuilder& builder, const Tile& y) {
    writes(builder.block_indices()[0] + 1, [](const Expr& block, const Expr& i) { return Exprs{block, i}; })(
        builder, y);
  }));
}

TEST(IsFilled, NotByAtomics) {
  EXPECT_FALSE(fills({8}, {1}, [](TileBuilder& builder, const Tile& y) {
    builder.for_each_point({8}, [&](const Exprs& point) { builder.accumulate(Scalar::Add, y, point, 1.0); });
  }));
}

TEST(IsFilled, OnlyIfNoKernelReadsItFirst) {
  const Function filler = trace({32}, {4}, writes_tiles(8, 8));
  const Function reader = trace({32}, {1}, reads);
  EXPECT_TRUE(is_filled(std::array{filler, reader}, 0));
  EXPECT_FALSE(is_filled(std::array{reader, filler}, 0));
  EXPECT_TRUE(is_filled(std::array{trace({32}, {1}, writes_tiles(8, 8)), filler}, 0));
}

}  // namespace
}  // namespace intarsia::kernel
