#include "graph/passes/repeat_dequantization.h"

#include "ir/rewriter.h"

namespace intarsia::graph {
Function repeat_dequantization(const Function& graph) {
  const ir::ValueMap<Values> users = find_users(graph);
  ir::Builder builder(graph);
  return rewrite(graph, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    if (!op.is(kElementwise) && !op.is(kReduce)) return builder.add(std::move(op));
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (old->operand(i)->is(kElementwise, Scalar::Dequantize) && users.at(old->operand(i)).size() > 1)
        op.operands[i].value = builder.add(*op.operand(i));
    }
    return builder.add(std::move(op));
  });
}

}  // namespace intarsia::graph
