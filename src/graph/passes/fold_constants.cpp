#include "graph/passes/fold_constants.h"

#include "graph/known.h"
#include "ir/rewriter.h"

namespace intarsia::graph {

Function fold_constants(const Function& graph) {
  KnownValues known;
  ir::Builder builder(graph);
  return rewrite(graph, builder, [&](ir::Rewriter& rewriter, const Value& op) {
    if (const auto tensor = known.tensor(op)) return builder.constant(*tensor);
    const auto sizes = known.sizes(op);
    if (!sizes || op->element() != ElementType::I64) return rewriter.copy(op);
    const Variables axes = index::make_axes(op->shape());
    return builder.index(pick(*sizes, linearize(index::to_exprs(axes), op->shape())), axes);
  });
}

}  // namespace intarsia::graph
