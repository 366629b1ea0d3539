#pragma once

#include "machine/cpu.h"
#include "plan/plan.h"

namespace intarsia::plan {

/// How a call takes a large batch through the whole graph a few rows at a time, so that they stay in cache.
struct Slicing {
  /// The positions of the inputs that are cut along their first axis. Every output is.
  std::vector<uint32_t> inputs;
  /// Of a slice. It may depend on free sizes other than the batch.
  Expr rows;
  /// The model's batch, if it is fixed. `rows` then divides it, and the graph is that of one slice.
  std::optional<int64_t> fixed_batch;

  /// How many runs of the graph make up a call with the sizes that the graph has.
  int64_t repeats() const { return fixed_batch ? *fixed_batch / constant_value(rows) : 1; }
};

struct SlicedGraph {
  Function graph;
  std::optional<Slicing> slicing = {};
};

/// Slices the batch if its rows provably do not meet. A slice has as many rows as fit the cache, or more if
/// reading the weights once for each slice would cost more than the cache saves.
SlicedGraph slice_batch(Function graph, const machine::Cpu& cpu);

}  // namespace intarsia::plan
