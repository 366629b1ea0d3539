#include "graph/ops.h"

#include <algorithm>

#include "support/text.h"

namespace intarsia::graph {
namespace {

void verify_axes(const Op& op, bool has_extra_axes) {
  check(op.axes.size() == op.rank() || (has_extra_axes && op.axes.size() > op.rank()),
        "wrong number of axes");
  check(extents(result_axes(op)) == op.shape(), "the first axes are the result's");
  check(!op.operands.empty(), "an operand is missing");
  for (const auto& [value, map] : op.operands) {
    check(map && map->domain == op.axes && map->results.size() == value->rank(),
          "each operand has a map from the op's axes to its own");
  }
}

void verify_total(std::span<const Operand> operands) {
  for (const Operand& operand : operands)
    check(operand.map->defined.always(), "a map must be defined everywhere");
}

void verify_one_element_type(const Op& op) {
  for (const ElementType element : operand_elements(op)) {
    check<InvalidInput>(element == op.element(), "the operands mix {} and {}", info(op.element()).name,
                        info(element).name);
  }
}

void verify_view(const Op& op) {
  verify_axes(op, false);
  verify_one_element_type(op);
  verify_total(std::span(op.operands).last(1));
}

void verify_concat(const Op& op) {
  verify_axes(op, false);
  verify_one_element_type(op);
  for (const auto& [value, map] : op.operands) {
    check(value->rank() == op.rank(), "the pieces have the result's rank");
    for (int axis = 0; axis < op.rank(); ++axis) {
      const Expr corner = op.axes[axis] - map->results[axis];
      check(std::ranges::none_of(op.axes, [&](const Variable& v) { return depends_on(corner, v); }),
            "a piece's map only subtracts its corner");
    }
  }
}

void verify_pin(const Op& op) {
  verify_axes(op, false);
  check(op.operands.size() == 1 && op.operand(0)->type == op.type && op.map(0).is_identity(),
        "a pin changes nothing");
  check(op.get<ir::Layout>().rank() == op.rank(), "the layout has the tensor's rank");
}

void verify_elementwise(const Op& op) {
  verify_axes(op, false);
  verify_total(op.operands);
  check(result_type(op.variant.as<Scalar>(), operand_elements(op), op.element()) == op.element(),
        "the result has the function's type");
}

void verify_reduction(const Op& op) {
  verify_axes(op, true);
  const auto converts = [&](ElementType element) {
    return element == op.element() || is_narrow_integer(element);
  };
  const bool may_widen =
      combiner(op) == Scalar::Add && (op.element() == ElementType::I32 || op.element() == ElementType::F32);
  if (!may_widen || !std::ranges::all_of(operand_elements(op), converts)) verify_one_element_type(op);
  check(op.operands.size() == (op.is(kContract) ? 2 : 1), "wrong number of operands");
  identity_of(combiner(op), op.element());
  result_type(combiner(op), std::array{op.element(), op.element()});
}

void verify_gather(const Op& op) {
  verify_axes(op, true);
  verify_total(op.operands);
  check(op.operand(0)->element() == op.element(), "the result has the type of the data");
  check(op.operands.size() == 1 + extra_axes(op).size(), "each extra axis has an operand");
  for (const auto& [value, map] : std::span(op.operands).subspan(1)) {
    check<InvalidInput>(value->element() == ElementType::I64, "indices are int64");
    for (const Variable& axis : extra_axes(op))
      check(!depends_on(map->results, axis), "an index uses another");
  }
}

}  // namespace

const ir::OpDef kInput{.name = "input", .payload = ir::PayloadKind::Text, .has_effect = true};
const ir::OpDef kOutput{.name = "output",
                        .payload = ir::PayloadKind::Text,
                        .has_result = false,
                        .has_effect = true,
                        .verify = [](const Op& op) {
                          check(op.operands.size() == 1 && !op.operands[0].map,
                                "an output is one whole value");
                        }};
const ir::OpDef kView{.name = "view", .verify = verify_view};
const ir::OpDef kConcat{.name = "concat", .verify = verify_concat};
const ir::OpDef kElementwise{
    .name = "elementwise", .variants = ir::scalar_names(), .verify = verify_elementwise};
const ir::OpDef kContract{.name = "contract", .verify = verify_reduction};
const ir::OpDef kReduce{.name = "reduce", .variants = ir::scalar_names(), .verify = verify_reduction};
const ir::OpDef kGather{.name = "gather", .verify = verify_gather};

const ir::OpDef kPin{.name = "pin",
                     .variants = {"operand", "result"},
                     .payload = ir::PayloadKind::Layout,
                     .verify = verify_pin};

const ir::Dialect& dialect() {
  static const ir::Dialect ops{&kInput,       &kOutput,   &kConstant, &kIndex,  &kView, &kConcat,
                               &kElementwise, &kContract, &kReduce,   &kGather, &kPin};
  return ops;
}

Value unpinned(Value value) {
  while (value->is(kPin, Pin::Operand)) value = Value(value->operand(0));
  return value;
}

Value move_pin(ir::Builder& builder, const Op& pin, const Value& x) {
  const Variables axes = index::make_axes(x->shape());
  return builder.add(
      {&kPin, pin.variant, x->type, axes, {{x, IndexMap::identity(axes)}}, pin.payload, {}, pin.origins});
}

Exprs corner_of(const Op& concat, size_t piece) {
  Exprs corner;
  for (const Variable& axis : concat.axes) corner.push_back(axis - concat.map(piece).results[corner.size()]);
  return corner;
}

std::string gather_fault(const Op& op) {
  return "an index is out of range" + (op.origins.empty() ? "" : " in node " + quote(op.origins.front()));
}

std::unordered_set<Value> find_constants(const Function& graph) {
  std::unordered_set<Value> constants;
  for (const Value& op : graph.body) {
    const auto is_constant = [&](const Operand& operand) { return constants.contains(operand.value); };
    if (!op->def->has_effect && std::ranges::all_of(op->operands, is_constant)) constants.insert(op);
  }
  return constants;
}

ir::ValueMap<Values> find_users(const Function& graph) {
  ir::ValueMap<Values> users;
  for (const Value& op : graph.body) {
    users[op];
    for (const Operand& operand : op->operands) users[operand.value].push_back(op);
  }
  return users;
}

}  // namespace intarsia::graph
