#pragma once

#include <map>
#include <set>

#include "graph/ops.h"

namespace intarsia::graph {

/// Builds a graph. Operands that do not fit together throw InvalidInput; where that depends on free sizes,
/// it becomes a requirement of the graph.
///
/// Maps take their domains from `index::make_axes`. This is `y[i, j] = sum over k of a[i, k] * b[k, j]`:
///
///     const Variables v = index::make_axes(Exprs{rows, columns, depth});
///     builder.contract(2, {a, IndexMap{v, {v[0], v[2]}}}, {b, IndexMap{v, {v[2], v[1]}}});
///
/// The caller sees to it that a map stays inside its operand wherever it is defined.
class Builder : public ir::Builder {
 public:
  using ir::Builder::Builder;

  /// A new size, for exactly one axis of one input.
  Expr free_size(std::string label);
  /// The same size, as a symbol if it has grown complicated: slicing a slice again and again would double it.
  Expr abbreviate(const Expr& size);
  /// Requires `holds >= 0`. The error is `message`, followed by the values of `shown`.
  void require(const Expr& holds, const std::string& message, const Exprs& shown);
  /// Requires two sizes to be equal, and returns the simpler one.
  Expr equate(const Expr& a, const Expr& b, const std::string& message);

  /// The shape to which NumPy would broadcast these. A free size broadcasts in the calls where it is 1.
  Exprs broadcast_shapes(const std::vector<Exprs>& shapes);
  /// How `axes` index a tensor that is broadcast to them, aligned at the end. The sizes must be known to fit.
  static Exprs broadcast_point(std::span<const Variable> axes, std::span<const Expr> shape);

  Value input(std::string name, Type type);
  void output(std::string name, Value value);

  /// A vector of int64 that holds `values`.
  Value sizes(const Exprs& values);
  /// `fill` has no axes, and is needed if `map` is not defined everywhere.
  Value view(Value x, IndexMap map, Value fill = nullptr);
  Value concat(const Values& pieces, int axis);
  Value pin(Pin kind, const Value& x, const ir::Layout& layout);
  /// Broadcasts its operands. A conversion needs the `result` type.
  Value elementwise(Scalar function, const Values& operands, std::optional<ElementType> result = {});
  /// In these three, the first `rank` axes of the maps' common domain are the result's.
  Value contract(int rank, Operand a, Operand b);
  Value reduce(Scalar function, int rank, Operand x);
  Value gather(int rank, Operand data, const std::vector<Operand>& indices);

 private:
  Variable new_size(std::optional<Expr> value, std::string label);
  /// The symbol for `size`, which must not be negative.
  Expr name(const Expr& size);
  Expr broadcast_sizes(const Expr& a, const Expr& b);
  Value add_indexed(const ir::OpDef& def, ir::Variant variant, ElementType element, int rank,
                    std::vector<Operand> operands);

  /// The size to which each set of free sizes broadcasts, so that meeting one of them again changes nothing.
  std::map<std::set<Expr>, Expr> broadcasts_;
  std::map<Expr, Expr> symbols_;
};

}  // namespace intarsia::graph
