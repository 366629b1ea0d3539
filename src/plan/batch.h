#pragma once

#include <ranges>

#include "plan/plan.h"

/// A proof that the rows of a batch do not meet: row `b` of each output is the same function of row `b` of
/// the inputs, whatever `b` and the size of the batch are.
///
/// The batch is the outputs' first axis. Inside the graph it may be any axis, or the outer digit of one, as
/// in
/// `[batch * heads, length]`. It is followed backwards through the index maps, so no op has a rule.
namespace intarsia::plan {

/// A tensor, and the axis along which it has a part for each row. Without one, all rows share the tensor.
struct Role {
  Value tensor;
  std::optional<int> axis;

  auto operator<=>(const Role&) const = default;
};

struct Batch {
  struct Use {
    /// The tensor's shape for one row.
    Exprs row_shape;
    std::vector<Role> operands;
  };

  /// If it is free, the proof holds for calls in which all the `inputs` have one size along their first axis.
  Expr size;
  std::vector<uint32_t> inputs;  ///< The positions of those that have a part for each row.
  std::map<Role, Use> uses;      ///< All that the outputs depend on.

  auto uses_of(const Value& tensor) const {
    return std::ranges::subrange(uses.lower_bound({tensor, std::nullopt}),
                                 uses.upper_bound({tensor, tensor->rank()}));
  }
};

/// Null if no proof is found, or if the batch is fixed and below 2.
std::optional<Batch> find_batch(const Function& graph);

/// The same graph for `rows` in place of its fixed batch.
Function resize_batch(const Function& graph, const Batch& batch, int64_t rows);

}  // namespace intarsia::plan
