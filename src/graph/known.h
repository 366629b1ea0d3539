#pragma once

#include "graph/ops.h"

namespace intarsia::graph {

/// What can be said about values before the model runs. Each is worked out once, when first asked for.
class KnownValues {
 public:
  /// The elements, if they follow from constants alone. A tensor that is far larger than the constants
  /// behind it, such as a broadcast, counts as unknown.
  std::optional<Tensor> tensor(const Value& value) { return resolve(value).tensor; }

  /// The elements of a small tensor of integers or bools, in row-major order, if they follow from constants
  /// and free sizes. This is how a model's shape arithmetic becomes index expressions.
  std::optional<Exprs> sizes(const Value& value) { return resolve(value).sizes; }

 private:
  struct Knowledge {
    std::optional<Tensor> tensor;
    std::optional<Exprs> sizes;
  };

  const Knowledge& resolve(const Value& value);
  Knowledge derive(const Op& op);
  std::optional<Tensor> fold(const Op& op);
  std::optional<Expr> element(const Op& op, Exprs point);
  std::optional<Expr> reduced_element(const Op& op, const Exprs& point);
  std::optional<Expr> read(const Operand& operand, const Exprs& point);

  ir::ValueMap<Knowledge> known_;
};

}  // namespace intarsia::graph
