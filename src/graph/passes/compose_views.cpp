#include "graph/passes/compose_views.h"

#include "ir/rewriter.h"

namespace intarsia::graph {
namespace {

/// Whether `user` may leave out the points at which `view` gives its padding.
bool ignores_padding(const Op& user, const Op& view) {
  if (!is_reduction(user) || view.operands.size() != 2) return false;
  const Value& fill = view.operand(1);
  if (!fill->is(kConstant) || fill->get<Tensor>().size() != 1) return false;
  const ir::ScalarEvaluator equal(Scalar::Equal, view.element(), ElementType::Bool);
  return equal(ir::to_numbers(fill->get<Tensor>())[0], identity_of(combiner(user), view.element())).integer;
}

}  // namespace

Function compose_views(const Function& graph) {
  ir::Builder builder(graph);
  return rewrite(graph, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    if (op.is(kOutput) || op.is(kConcat)) return builder.add(std::move(op));
    for (Operand& operand : op.operands) {
      const Value view = operand.value;
      if (!view->is(kView) || (view->operands.size() > 1 && !ignores_padding(op, *view))) continue;
      operand = {view->operand(0), operand.map->then(view->map(0))};
      inherit_origins(op, *view);
    }
    return builder.add(std::move(op));
  });
}

}  // namespace intarsia::graph
