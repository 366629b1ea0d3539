#include "graph/passes/compose_views.h"

#include <algorithm>
#include <cmath>

#include "ir/rewriter.h"

namespace intarsia::graph {
namespace {

/// Each shuffle that is composed doubles a map. Past this weight, a copy is cheaper than the arithmetic.
constexpr int64_t kMostWeight = 200;

bool is_finite(const Value& operand) {
  const Value value = unpinned(operand);
  if (value->is(kElementwise, Scalar::Dequantize)) return is_finite(value->operand(1));
  return value->is(kConstant) && std::ranges::all_of(ir::to_numbers(value->get<Tensor>()),
                                                     [](ir::Number x) { return std::isfinite(x.real); });
}

/// Whether `user` may leave out the points at which one of its operands, a view, gives its padding.
bool ignores_padding(const Op& user, size_t operand, const Op& view) {
  if (!is_reduction(user) || view.operands.size() != 2) return false;
  const Value& fill = view.operand(1);
  if (!fill->is(kConstant) || fill->get<Tensor>().size() != 1) return false;
  const ir::ScalarEvaluator equal(Scalar::Equal, view.element(), ElementType::Bool);
  if (!equal(ir::to_numbers(fill->get<Tensor>())[0], identity_of(combiner(user), view.element())).integer) {
    return false;
  }
  // Zero times infinity is not zero.
  return !user.is(kContract) || !is_float(user.operand(1 - operand)->element()) ||
         is_finite(user.operand(1 - operand));
}

/// Whether a layout means the same for a view and for its source.
bool keeps_axes(const Op& view) {
  const Exprs& subscripts = view.map(0).results;
  for (int axis = 0; axis < view.rank(); ++axis) {
    for (int other = 0; other < subscripts.size(); ++other) {
      if (other != axis && depends_on(subscripts[other], view.axes[axis])) return false;
    }
  }
  return subscripts.size() == view.rank();
}

/// Whether a pin on a view can go to the view's source.
bool may_pass(const Op& pin, const Op& view) {
  const Op& source = *view.operand(0);
  const bool is_pinned_otherwise =
      source.is(kPin, Pin::Operand) && source.get<ir::Layout>() != pin.get<ir::Layout>();
  return keeps_axes(view) && !source.is(kConstant) && !is_pinned_otherwise;
}

bool read_through_view(ir::Builder& builder, Op& op, size_t operand) {
  const Value read = op.operand(operand);
  const Value view = read->is(kPin, Pin::Operand) ? read->operand(0) : read;
  if (!view->is(kView) || (view->operands.size() > 1 && !ignores_padding(op, operand, *view))) return false;
  if (view != read && !may_pass(*read, *view)) return false;
  IndexMap map = op.map(operand).then(view->map(0));
  if (map.weight() > kMostWeight) return false;
  op.operands[operand] = {view == read ? view->operand(0) : move_pin(builder, *read, view->operand(0)),
                          std::move(map)};
  inherit_origins(op, *view);
  return true;
}

}  // namespace

void read_through_views(ir::Builder& builder, Op& op) {
  if (op.is(kOutput) || op.is(kConcat) || op.is(kPin)) return;
  for (size_t operand = 0; operand < op.operands.size(); ++operand) {
    while (read_through_view(builder, op, operand)) {
    }
  }
}

Function compose_views(const Function& graph) {
  ir::Builder builder(graph);
  return rewrite(graph, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    read_through_views(builder, op);
    return builder.add(std::move(op));
  });
}

}  // namespace intarsia::graph
