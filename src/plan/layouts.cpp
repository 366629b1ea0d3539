#include "plan/layouts.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "ir/rewriter.h"

namespace intarsia::plan {
namespace {

using ir::Operand;

/// A copy of an operand pays when each of its elements is then used this often.
constexpr int64_t kReuseThatPaysForCopy = 4;

class LayoutAssigner {
 public:
  explicit LayoutAssigner(const Function& graph) : nominal_(graph), builder_(graph) {}

  Plan run(const Function& graph) {
    const ValueMap<Values> users = graph::find_users(graph);
    Function result = rewrite(graph, builder_, [&](ir::Rewriter& rewriter, const Value& old) {
      Op op = rewriter.translate(*old);
      if (op.is(graph::kContract)) straighten_second_operand(op);
      const bool is_output =
          std::ranges::any_of(users.at(old), [](const Value& user) { return user->is(graph::kOutput); });
      Layout layout = is_output || op.axes.empty() ? Layout::row_major(op.rank()) : choose(op);
      return add(std::move(op), std::move(layout));
    });
    return {std::move(result), std::move(layouts_), {}};
  }

 private:
  Value add(Op op, Layout layout) {
    return layouts_.emplace(builder_.add(std::move(op)), std::move(layout)).first->first;
  }

  /// The last axis of the result that indexes the second operand, or -1.
  static int column_axis(const Op& contraction) {
    int axis = contraction.rank() - 1;
    while (axis >= 0 && !depends_on(contraction.map(1).results, contraction.axes[axis])) --axis;
    return axis;
  }

  Layout choose(const Op& op) const {
    std::vector<int> order(op.rank());
    std::iota(order.begin(), order.end(), 0);
    if (op.is(graph::kContract)) {
      if (const int axis = column_axis(op); axis >= 0)
        std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
    } else if (!op.operands.empty()) {
      const std::vector<int64_t> steps = steps_of_largest_operand(op);
      std::ranges::stable_sort(order, std::greater(), [&](int axis) { return steps[axis]; });
    }
    return Layout::ordered(order);
  }

  /// An axis that the operand lacks stays just inside the one before it.
  std::vector<int64_t> steps_of_largest_operand(const Op& op) const {
    const Operand& largest = *std::ranges::max_element(op.operands, {}, [&](const Operand& operand) {
      return std::pair(!operand.value->is(graph::kConstant) || op.is(graph::kGather),
                       nominal_(product(operand.value->shape())));
    });
    std::vector<int64_t> steps;
    for (const Variable& axis : graph::result_axes(op)) {
      const int64_t step = step_along(largest, axis, layouts_.at(largest.value), nominal_);
      steps.push_back(step != 0 ? step : steps.empty() ? std::numeric_limits<int64_t>::max() : steps.back());
    }
    return steps;
  }

  void straighten_second_operand(Op& op) {
    const int column = column_axis(op);
    Operand& operand = op.operands[1];
    if (column < 0 || operand.value->is(graph::kConstant) || !operand.map->defined.always()) return;
    if (step_along(operand, op.axes[column], layouts_.at(operand.value), nominal_) == 1) return;

    Variables used;
    std::ranges::copy_if(op.axes, std::back_inserter(used), [&](const Variable& axis) {
      return axis != op.axes[column] && depends_on(operand.map->results, axis);
    });
    used.push_back(op.axes[column]);
    const int64_t size = nominal_(product(extents(used)));
    if (size > nominal_(product(operand.value->shape())) ||
        size * kReuseThatPaysForCopy > nominal_(product(extents(op.axes)))) {
      return;
    }
    const Variables axes = index::make_axes(extents(used));
    const IndexMap source{axes, index::Substitution(used, index::to_exprs(axes))(operand.map->results), {}};
    const Value copy =
        add({&graph::kView, {}, {op.element(), extents(axes)}, axes, {{operand.value, source}}},
            Layout::row_major(axes.size()));
    operand = {copy, IndexMap{op.axes, index::to_exprs(used), {}}};
  }

  NominalSizes nominal_;
  ir::Builder builder_;
  ValueMap<Layout> layouts_;
};

}  // namespace

int64_t step_along(const Operand& operand, const Variable& axis, const Layout& layout,
                   const NominalSizes& nominal) {
  // Enough positions to see through a shuffle of this many groups.
  constexpr int64_t kSamples = 9;
  const Expr offset = layout.offset(operand.value->shape(), operand.map->results);
  if (!depends_on(offset, axis)) return 0;
  if (const auto even = stride(offset, axis)) return std::abs(nominal(*even));
  int64_t shortest = 0;
  for (int64_t position = 1; position < std::min(kSamples, nominal(axis.extent())); ++position) {
    const int64_t step = std::abs(nominal(index::Substitution(axis, position)(offset)) - nominal(offset));
    if (step != 0 && (shortest == 0 || step < shortest)) shortest = step;
  }
  return shortest;
}

Plan assign_layouts(const Function& graph) { return LayoutAssigner(graph).run(graph); }

Plan row_major_layouts(const Function& graph) {
  Plan plan{graph, {}, {}};
  for (const Value& op : graph.body) plan.layouts.emplace(op, Layout::row_major(op->rank()));
  return plan;
}

}  // namespace intarsia::plan
