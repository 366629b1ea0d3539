#pragma once

#include "kernel/rearrange.h"
#include "kernel/tile/term.h"
#include "kernel/tile/tile.h"

namespace intarsia::kernel {

struct Parameter {
  std::string name;
  /// Free sizes come from `tile_size`. Each must be a whole extent of some parameter.
  Type type;
  /// Whether it is one number, and no tensor.
  bool is_number = false;
};

/// Starts the name of each size, so that no loop has the same.
inline constexpr std::string_view kSizePrefix = "n_";

/// A size that is known when a kernel is called.
Variable tile_size(std::string_view name);

/// Builds one kernel of the tile language. Mistakes throw InvalidInput.
///
/// Each `open_...` starts a region, which takes the statements up to the matching `close`:
///
///     TileBuilder builder(parameters, {ceil_div(n, 128)}, 128);
///     const Expr i = builder.open_spread({128})[0] + builder.block_indices()[0] * 128;
///     builder.write(builder.parameter(1), {i}, builder.read(builder.parameter(0), {i}));
///     builder.close();
///
/// Nothing leaves a tile: reads outside it give zero, and such writes are dropped.
class TileBuilder : public Builder {
 public:
  /// The grid's first axis changes fastest from one block to the next.
  TileBuilder(const std::vector<Parameter>& parameters, const Exprs& grid, int64_t threads);

  Tile parameter(size_t position) const { return Tile::whole(parameters_.at(position)); }
  const Exprs& block_indices() const { return block_indices_; }
  Expr thread_index();
  int64_t threads() const { return constant_value(thread_.extent()); }

  /// Shared, Fragment or Local. It lasts for the whole kernel, wherever it is allocated.
  Tile allocate(Memory memory, const Type& type);
  /// Puts the elements of a shared buffer at the row-major positions of what `layout` gives for them.
  void arrange(const Tile& tile, const IndexMap& layout);
  /// Lets the compiler choose a swizzle for a shared buffer.
  void swizzle(const Tile& tile);
  /// Asks for a partition of a fragment, by a map from its elements and their replicas to a thread and a
  /// register.
  void partition(const Tile& tile, const IndexMap& owner);
  void raster(int64_t rows);

  /// Serial, Unrolled or Vectorized. The last two are hints.
  Expr open_loop(Loop kind, const Expr& extent);
  Expr open_pipeline(const Expr& extent, int64_t stages);
  Exprs open_spread(const Exprs& extents);
  void open_if(const Term& condition);
  /// Ends the first region of an `if`, and starts the second.
  void open_else();
  /// Runs for as long as the one element of `flag`, a local bool, is true.
  void open_while(const Tile& flag);
  void close();

  Term read(const Tile& tile, const Exprs& point);
  /// In a spread loop, `x = x + y` and its kin accumulate if several iterations have the same `x`.
  void write(const Tile& tile, const Exprs& point, const Term& term);
  /// Add, Multiply, Min, Max, And, Or or Xor. Outside spread loops every thread takes part.
  void accumulate(Scalar function, const Tile& tile, const Exprs& point, const Term& term);
  /// As `accumulate`, and returns the element's previous value.
  Term exchange(Scalar function, const Tile& tile, const Exprs& point, const Term& term);
  void barrier();

  /// Runs `body` for each point of a shape: in a spread loop, or in serial ones if a spread loop is open
  /// already or `is_private`.
  void for_each_point(const Exprs& shape, const std::function<void(const Exprs&)>& body,
                      bool is_private = false);
  bool is_in_spread() const;
  /// Whether the code may differ between threads, since it has asked which one it runs on.
  bool knows_threads() const { return knows_threads_; }

  /// A parameter that it writes is an Output, and the others are Inputs or Numbers.
  Function build();

 private:
  struct Region {
    Op op;
    Block before;
  };

  void open(Op op);
  /// Buffers and hints go before all else.
  Value declare(Op op);

  Value update(const ir::OpDef& kind, ir::Variant variant, const Tile& tile, const Exprs& point,
               const Term& term);
  bool write_as_reduction(const Tile& tile, const Exprs& point, const Term& term);
  void note_write(const Value& buffer);
  IndexMap locate(const Tile& tile, const Exprs& point) const;

  Values parameters_;
  Variable thread_;
  Exprs block_indices_;
  size_t grid_rank_;

  ir::ValueMap<Arrangement> arrangements_;
  std::vector<Region> open_;
  /// What `read` returned, and from where.
  ir::ValueMap<ir::Operand> reads_;
  /// The local buffers that the open spread loop has written so far, and those that it read before that.
  std::unordered_set<Value> written_in_spread_, carried_;
  /// Those whose last write was in a spread loop that has ended.
  std::unordered_set<Value> left_by_spread_;
  bool knows_threads_ = false;
};

}  // namespace intarsia::kernel
