#include "graph/passes/move_quantization.h"

#include <algorithm>
#include <cmath>

#include "graph/indexed.h"
#include "ir/rewriter.h"

namespace intarsia::graph {
namespace {

/// Bounds the recursion through concatenations of concatenations.
constexpr int kMostDepth = 16;

/// A positive scale and a zero point that hold for a whole tensor.
struct Grid {
  double scale, zero;
  ElementType type;

  bool operator==(const Grid&) const = default;
};

std::optional<Grid> grid_of(const Op& op, Scalar function) {
  if (!op.is(kElementwise, function) || op.operand(1)->element() != ElementType::F32) return std::nullopt;
  const auto scale = uniform_value(op.operand(1));
  const auto zero = uniform_value(op.operand(2));
  if (!scale || !zero || *scale <= 0 || !std::isnormal(static_cast<float>(*scale * 0x1p17)))
    return std::nullopt;
  return Grid{*scale, *zero, op.operand(2)->element()};
}

class QuantizationMover {
 public:
  explicit QuantizationMover(const Function& graph) : users_(find_users(graph)), builder_(graph) {}

  Function run(const Function& graph) {
    return rewrite(graph, builder_, [&](ir::Rewriter& rewriter, const Value& old) {
      const Op op = rewriter.translate(*old);
      Value moved;
      if (const auto grid = grid_of(op, Scalar::Quantize)) {
        const Value codes = find_codes(op.operand(0), *grid, 0);
        moved = codes ? view(codes, op.map(0)) : nullptr;
      } else if (op.is(kReduce, Scalar::Max)) {
        moved = maximum_of_codes(op);
      }
      const Value result = moved ? moved : builder_.add(op);
      if (users_.at(old).size() > 1) shared_.insert(result);
      return result;
    });
  }

 private:
  Value view(const Value& x, const IndexMap& map) {
    const Type type{x->element(), extents(map.domain)};
    if (map.is_identity() && type == x->type) return x;
    return builder_.add({&kView, {}, type, map.domain, {{x, map}}});
  }

  Value convert(Scalar function, const Value& x, const Grid& grid) {
    const Variables axes = index::make_axes(x->shape());
    const IndexMap everywhere{axes, {}, {}};
    Op op{&kElementwise,
          function,
          {function == Scalar::Quantize ? grid.type : ElementType::F32, x->shape()},
          axes};
    op.operands = {{x, IndexMap::identity(axes)},
                   {builder_.scalar(ElementType::F32, grid.scale), everywhere},
                   {builder_.scalar(grid.type, grid.zero), everywhere}};
    return builder_.add(std::move(op));
  }

  /// `x` quantised, if there is a better way to that than through its floats.
  Value find_codes(const Value& x, const Grid& grid, int depth) {
    if (grid_of(*x, Scalar::Dequantize) == grid) return view(x->operand(0), x->map(0));
    if ((!x->is(kConcat) && !x->is(kView)) || shared_.contains(x) || depth == kMostDepth) return nullptr;
    Op op = *x;
    op.type.element = grid.type;
    for (Operand& operand : op.operands) {
      const Value codes = find_codes(operand.value, grid, depth + 1);
      // A view may take only a few of its source's elements.
      if (!codes && x->is(kView) && !operand.value->is(kConstant)) return nullptr;
      operand.value = codes ? codes : convert(Scalar::Quantize, operand.value, grid);
    }
    return builder_.add(std::move(op));
  }

  Value maximum_of_codes(Op op) {
    const auto grid = grid_of(*op.operand(0), Scalar::Dequantize);
    // The maximum of nothing is minus infinity, which has no code.
    if (!grid || !provably_nonnegative(product(extents(extra_axes(op))) - 1)) return nullptr;
    op.operands[0] = through(op.operands[0], 0);
    op.type.element = grid->type;
    return convert(Scalar::Dequantize, builder_.add(std::move(op)), *grid);
  }

  ir::ValueMap<Values> users_;
  ir::Builder builder_;
  /// The new values that have several users.
  std::unordered_set<Value> shared_;
};

}  // namespace

Function move_quantization(const Function& graph) { return QuantizationMover(graph).run(graph); }

}  // namespace intarsia::graph
