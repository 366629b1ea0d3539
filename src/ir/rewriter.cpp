#include "ir/rewriter.h"

namespace intarsia::ir {

void Rewriter::rewrite(const Block& block) {
  for (const Value& op : block) {
    builder_.set_origins(op->origins);
    Value replacement = rule_(*this, op);
    values_.insert_or_assign(op, std::move(replacement));
  }
}

Op Rewriter::translate(const Op& op) const {
  Op result{op.def, op.variant, op.type, op.axes, op.operands, op.payload, {}, op.origins};
  for (Operand& operand : result.operands) operand.value = values_.at(operand.value);
  if (substitution_.empty()) return result;

  result.type.shape = substitution_(op.shape());
  for (Variable& axis : result.axes) axis = Variable(axis.name(), substitution_(axis.extent()));
  for (Operand& operand : result.operands) {
    if (!operand.map) continue;
    operand.map = operand.map->substitute(substitution_);
    operand.map->domain = result.axes;
  }
  if (auto* e = std::get_if<Expr>(&result.payload)) *e = substitution_(*e);
  if (auto* predicate = std::get_if<Predicate>(&result.payload))
    *predicate = predicate->substitute(substitution_);
  return result;
}

Value Rewriter::copy(const Value& op) {
  Op result = translate(*op);
  for (const Block& region : op->regions) result.regions.push_back(builder_.region([&] { rewrite(region); }));
  return builder_.add(std::move(result));
}

Value Rewriter::declare_anew(const Op& op) {
  Op result = translate(op);
  result.axes[0] = builder_.fresh_variable(op.axes[0].name(), result.axes[0].extent());
  substitution_.set(op.axes[0], result.axes[0]);
  return builder_.add(std::move(result));
}

Function rewrite(const Function& function, Builder& builder, Rewriter::Rule rule) {
  Rewriter(builder, std::move(rule)).rewrite(function.body);
  return builder.finish();
}

}  // namespace intarsia::ir
