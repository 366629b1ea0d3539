#include "graph/passes/fold_scales.h"

#include <algorithm>
#include <cmath>

#include "ir/rewriter.h"

namespace intarsia::graph {
namespace {

/// Further from 1, a factor could take weights out of float32's range while the results stay inside it.
bool is_moderate_factor(const Value& value) {
  if (!value->is(kConstant) || !is_float(value->element())) return false;
  return std::ranges::all_of(ir::to_numbers(value->get<Tensor>()), [](ir::Number factor) {
    return factor.real == 0 || std::abs(std::log2(std::abs(factor.real))) < 32;
  });
}

class ScaleFolder {
 public:
  explicit ScaleFolder(const Function& graph) : users_(find_users(graph)), builder_(graph) {}

  Function run(const Function& graph) {
    return rewrite(graph, builder_, [&](ir::Rewriter& rewriter, const Value& op) {
      Value folded;
      if (op->is(kElementwise, Scalar::Multiply) && is_moderate_factor(op->operand(1))) {
        folded = scale_operand(rewriter, *op, {rewriter[op->operand(1)], op->map(1)});
      }
      return folded ? folded : rewriter.copy(op);
    });
  }

 private:
  /// The first operand of `user` times `scale`, which is indexed by the axes of `user`. Null if that would
  /// not be free.
  Value scale_operand(const ir::Rewriter& rewriter, const Op& user, const Operand& scale) {
    const Value& old = user.operand(0);
    if (!user.map(0).is_identity() || old->shape() != user.shape() || users_.at(old).size() > 1)
      return nullptr;
    if (!old->is(kContract) && !old->is(kElementwise, Scalar::Add)) return nullptr;

    Op op = rewriter.translate(*old);
    const Operand own_scale{scale.value,
                            IndexMap{op.axes, scale.map->at(index::to_exprs(result_axes(op))).results, {}}};
    op.operands[1].value = scale_constant(op.operands[1], own_scale);
    if (op.operand(1) && !op.is(kContract)) op.operands[0].value = scale_operand(rewriter, *old, own_scale);
    if (!op.operand(0) || !op.operand(1)) return nullptr;
    inherit_origins(op, user);
    return builder_.add(std::move(op));
  }

  /// Null unless each axis that the scale uses is also an axis of the constant.
  Value scale_constant(const Operand& constant, const Operand& scale) {
    if (!constant.value->is(kConstant)) return nullptr;
    const Variables axes = index::make_axes(constant.value->shape());
    const Exprs& subscripts = constant.map->results;
    Exprs point;
    for (const Variable& axis : constant.map->domain) {
      const size_t position = std::ranges::find(subscripts, Expr(axis)) - subscripts.begin();
      const bool is_own = position < axes.size() && axes[position].extent() == axis.extent();
      if (!is_own && depends_on(scale.map->results, axis)) return nullptr;
      point.push_back(is_own ? Expr(axes[position]) : 0);
    }
    const IndexMap to_scale{axes, scale.map->at(point).results, {}};
    return builder_.add({&kElementwise,
                         Scalar::Multiply,
                         constant.value->type,
                         axes,
                         {{constant.value, IndexMap::identity(axes)}, {scale.value, to_scale}}});
  }

  ir::ValueMap<Values> users_;
  ir::Builder builder_;
};

}  // namespace

Function fold_scales(const Function& graph) { return ScaleFolder(graph).run(graph); }

}  // namespace intarsia::graph
