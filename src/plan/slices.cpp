#include "plan/slices.h"

#include "plan/batch.h"

namespace intarsia::plan {
namespace {

/// The bytes of activations that a slice must read for each byte of weights.
constexpr int64_t kActivationsPerWeight = 2;
/// How far a slice may be from the best size in order to divide a fixed batch.
constexpr int64_t kMostGrowth = 8;
constexpr int64_t kMostShrinkage = 2;

/// The bytes that reductions read. Other ops mostly fuse into them, and move nothing of their own.
struct Traffic {
  Expr activations;  ///< Of one row, without the inputs, which are read once however the batch is cut.
  Expr largest;      ///< Of those.
  Expr shared;       ///< What each slice reads or computes again.
};

Traffic measure(const Function& graph, const Batch& batch, const NominalSizes& nominal) {
  Traffic traffic;
  // In the graph's order, so that a tie for the largest falls the same way in every process.
  for (const Value& op : graph.body) {
    if (!graph::is_reduction(*op)) continue;
    for (const auto& [role, use] : batch.uses_of(op)) {
      if (!role.axis) traffic.shared += product(use.row_shape) * byte_size(op->element());
      for (const Role& operand : use.operands) {
        const Expr bytes = product(batch.uses.at(operand).row_shape) * byte_size(operand.tensor->element());
        if (!operand.axis) {
          traffic.shared += bytes;
        } else if (!graph::unpinned(operand.tensor)->is(graph::kInput)) {
          traffic.activations += bytes;
          if (nominal(bytes) > nominal(traffic.largest)) traffic.largest = bytes;
        }
      }
    }
  }
  return traffic;
}

/// Slices of one size need only one set of kernels. Null if the batch had better stay whole.
std::optional<int64_t> divisor_near(int64_t wanted, int64_t batch) {
  if (wanted >= batch) return std::nullopt;
  for (int64_t rows = wanted; rows < std::min(batch, kMostGrowth * wanted + 1); ++rows) {
    if (batch % rows == 0) return rows;
  }
  for (int64_t rows = wanted; rows * kMostShrinkage >= wanted; --rows) {
    if (batch % rows == 0) return rows;
  }
  return std::nullopt;
}

}  // namespace

SlicedGraph slice_batch(Function graph, const machine::Cpu& cpu) {
  const std::optional<Batch> batch = find_batch(graph);
  if (!batch) return {std::move(graph)};
  const NominalSizes nominal(graph);
  const Traffic traffic = measure(graph, *batch, nominal);
  if (traffic.activations == 0) return {std::move(graph)};

  // A layer needs room for its operand and its result.
  const Expr in_cache = cpu.l2_bytes / max(2 * traffic.largest, 1);
  const Expr worth_weights = ceil_div(traffic.shared * kActivationsPerWeight, max(traffic.activations, 1));
  const Expr wanted = max(max(in_cache, worth_weights), 1);
  const std::optional<int64_t> size = batch->size.as_constant();
  if (!size) return {std::move(graph), Slicing{batch->inputs, wanted, std::nullopt}};

  const std::optional<int64_t> rows = divisor_near(nominal(wanted), *size);
  if (!rows) return {std::move(graph)};
  return {resize_batch(graph, *batch, *rows), Slicing{batch->inputs, *rows, size}};
}

}  // namespace intarsia::plan
