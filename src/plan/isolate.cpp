#include "plan/isolate.h"

#include <unordered_set>

#include "ir/rewriter.h"

namespace intarsia::plan {

Function isolate_destinations(const Function& graph) {
  std::unordered_set<Value> outputs;
  std::unordered_set<Value> pieces;
  const auto needs_copy = [&](const Value& user, const Value& value) {
    if (value->is(graph::kInput) || value->is(graph::kConstant) ||
        value->is(graph::kPin, graph::Pin::Operand))
      return true;
    return !(user->is(graph::kOutput) ? outputs : pieces).insert(value).second;
  };

  ir::Builder builder(graph);
  return rewrite(graph, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    const bool is_destination = op.is(graph::kOutput) || op.is(graph::kConcat);
    for (size_t i = 0; is_destination && i < op.operands.size(); ++i) {
      if (!needs_copy(old, old->operand(i))) continue;
      const Value value = op.operand(i);
      const Variables axes = index::make_axes(value->shape());
      op.operands[i].value =
          builder.add({&graph::kView, {}, value->type, axes, {{value, IndexMap::identity(axes)}}});
    }
    return builder.add(std::move(op));
  });
}

}  // namespace intarsia::plan
