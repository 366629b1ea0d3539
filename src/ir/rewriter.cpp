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

Value Rewriter::copy(const Value& op) { return add(translate(*op), op->regions); }

Value Rewriter::add(Op op, const std::vector<Block>& regions) {
  const std::vector<std::string> origins = builder_.origins();
  for (const Block& region : regions) op.regions.push_back(builder_.region([&] { rewrite(region); }));
  builder_.set_origins(origins);
  return builder_.add(std::move(op));
}

void Rewriter::rewrite_at(std::span<const Variable> variables, std::span<const Expr> values,
                          const Block& block) {
  const index::Substitution before = substitution_;
  for (size_t i = 0; i < variables.size(); ++i) substitution_.set(variables[i], values[i]);
  rewrite(block);
  substitution_ = before;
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
