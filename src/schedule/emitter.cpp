#include "schedule/emitter.h"

#include <algorithm>

namespace intarsia::schedule {
namespace {

using ir::Scalar;

bool is_immediate(const ir::Op& op) { return op.is(ir::kConstant) && op.get<Tensor>().size() == 1; }

}  // namespace

Storage Storage::at(const Value& tensor, const plan::Place& place) {
  ir::IndexMap map = ir::IndexMap::identity(index::make_axes(tensor->shape()));
  std::ranges::transform(map.results, place.corner, map.results.begin(), std::plus());
  return {place.buffer.tensor->type, place.buffer.layout, std::move(map)};
}

Values tensors_in_memory(const plan::Group& group) {
  Values tensors = group.inputs();
  std::erase_if(tensors, [](const Value& tensor) { return is_immediate(*tensor); });
  tensors.push_back(group.root());
  return tensors;
}

kernel::Place Emitter::place_of(const Value& tensor, const Exprs& point) const {
  const Storage& storage = storages_.at(tensor);
  return {storage.buffer, storage.place.at(point).results};
}

Exprs Emitter::point_of(const Value& member, const Site& site) const {
  return index::Substitution(group_.anchor->axes, site.point)(group_.points.at(member));
}

void Emitter::begin(const Site& site) {
  site_ = site;
  computed_.clear();
}

Predicate Emitter::has_term(const Value& reduction, const Site& site) const {
  Predicate defined;
  for (const ir::Operand& operand : reduction->operands)
    defined.require(operand.map->at(point_of(reduction, site)).defined);
  return defined;
}

Value Emitter::factor(const Value& reduction, size_t operand, const Site& site) {
  begin(site);
  return element(reduction->operand(operand), reduction->map(operand).at(point_of(reduction, site)).results,
                 {});
}

Value Emitter::accumulate(const Value& reduction, const Site& site, const Value& total) {
  const Value first = factor(reduction, 0, site);
  if (!reduction->is(graph::kContract)) return builder_.apply(graph::combiner(*reduction), {total, first});
  return builder_.apply(Scalar::MultiplyAdd, {first, factor(reduction, 1, site), total});
}

void Emitter::store(const Site& site) {
  begin(site);
  const Value& root = group_.root();
  Exprs point = point_of(root, site);
  point.resize(root->rank());
  const Value value = results_.contains(root) ? results_.at(root) : compute(*root, point, {});
  builder_.store(place_of(root, point), value, builder_.mask(site.inside));
}

Value Emitter::mask(const Exprs& point, Predicate needed) {
  Variables lanes;
  collect_variables(site_.lane, lanes);
  if (!lanes.empty() && depends_on(point, lanes[0])) needed.require(site_.inside);
  return builder_.mask(needed);
}

/// Where `needed` is false, `point` may lie outside the tensor, and the result does not matter.
Value Emitter::element(const Value& tensor, const Exprs& point, const Predicate& needed) {
  if (results_.contains(tensor)) return results_.at(tensor);
  if (is_immediate(*tensor))
    return builder_.scalar(tensor->element(), ir::to_numbers(tensor->get<Tensor>())[0]);
  Value& value = computed_[{tensor, point, needed.conditions()}];
  if (value) return value;
  return value = storages_.contains(tensor) ? builder_.load(place_of(tensor, point), mask(point, needed))
                                            : compute(*tensor, point, needed);
}

Value Emitter::compute(const ir::Op& op, const Exprs& point, const Predicate& needed) {
  if (op.is(ir::kIndex)) return builder_.index(index::Substitution(op.axes, point)(op.get<Expr>()));
  if (op.is(graph::kView) || op.is(graph::kPin)) return first_defined(op, 0, point, needed);
  if (op.is(graph::kGather)) return gather(op, point, needed);
  Values operands;
  for (const auto& [value, map] : op.operands)
    operands.push_back(element(value, map->at(point).results, needed));
  return builder_.apply(op.variant.as<Scalar>(), operands, op.element());
}

Value Emitter::first_defined(const ir::Op& view, size_t operand, const Exprs& point,
                             const Predicate& needed) {
  const ir::IndexMap source = view.map(operand).at(point);
  if (source.defined.never()) return first_defined(view, operand + 1, point, needed);
  Predicate both = needed;
  both.require(source.defined);
  Value value = element(view.operand(operand), source.results, both);
  if (source.defined.always()) return value;
  return builder_.apply(Scalar::Select, {builder_.test(source.defined), value,
                                         first_defined(view, operand + 1, point, needed)});
}

Value Emitter::gather(const ir::Op& op, Exprs point, const Predicate& needed) {
  point.resize(op.axes.size());
  for (size_t axis = op.rank(); axis < op.axes.size(); ++axis) {
    const auto& [indices, map] = op.operands[1 + axis - op.rank()];
    const Exprs where = map->at(point).results;
    const Value position = element(indices, where, needed);
    point[axis] =
        builder_.bind(position, op.axes[axis].extent(), graph::gather_fault(op), mask(where, needed));
  }
  return element(op.operand(0), op.map(0).at(point).results, needed);
}

}  // namespace intarsia::schedule
