#pragma once

#include "kernel/builder.h"
#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// Writes the code by which each thread works on its own part of a tile.
class Registers {
 public:
  Registers(Builder& builder, Variable thread) : builder_(builder), thread_(std::move(thread)) {}

  const Variable& thread() const { return thread_; }

  /// A local buffer for a thread's part of a tile.
  Value allocate(const Partition& partition, const Type& tile);
  const Partition& partition_of(const Value& local) const { return tiles_.at(local).partition; }
  bool is_partitioned(const Value& local) const { return tiles_.contains(local); }
  /// Where the thread has an element that it holds.
  Place place(const Value& local, const Exprs& element) const;

  /// Runs `body` on each element of a tile that the thread holds. A run of neighbours is a vectorized loop.
  void for_each_element(const Partition& partition, const Exprs& shape,
                        const std::function<void(const Exprs&)>& body);

 private:
  struct Tile {
    Partition partition;
    Exprs register_shape;
  };

  Builder& builder_;
  Variable thread_;
  ir::ValueMap<Tile> tiles_;
};

}  // namespace intarsia::kernel
