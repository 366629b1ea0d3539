#include "ir/op.h"

#include <algorithm>

#include "support/error.h"

namespace intarsia::ir {

const OpDef kConstant{.name = "constant", .payload = PayloadKind::Tensor, .verify = [](const Op& op) {
                        const auto& tensor = op.get<Tensor>();
                        const Type held{tensor.type(), {tensor.shape().begin(), tensor.shape().end()}};
                        check(op.type == held, "a constant has the type of its elements");
                      }};

const OpDef kIndex{.name = "index", .payload = PayloadKind::Expr, .verify = [](const Op& op) {
                     check(is_index_type(op.element()) && op.shape() == extents(op.axes),
                           "an index is int32 or int64 over its axes");
                   }};

const Value& Op::operand(size_t position) const {
  check(position < operands.size(), "an operand is missing");
  return operands[position].value;
}

std::vector<ElementType> operand_elements(const Op& op) {
  std::vector<ElementType> elements;
  for (const Operand& operand : op.operands) elements.push_back(operand.value->element());
  return elements;
}

void inherit_origins(Op& op, const Op& other) {
  for (const std::string& origin : other.origins) {
    if (!std::ranges::contains(op.origins, origin)) op.origins.push_back(origin);
  }
}

Variables free_variables(const Op& op) {
  Variables found;
  const auto add = [&](const Exprs& exprs) {
    for (const Expr& e : exprs) collect_variables(e, found);
  };
  add(op.shape());
  add(extents(op.axes));
  for (const Operand& operand : op.operands) {
    if (!operand.map) continue;
    add(operand.map->results);
    add(operand.map->defined.conditions());
  }
  if (const auto* e = std::get_if<Expr>(&op.payload)) add({*e});
  if (const auto* predicate = std::get_if<Predicate>(&op.payload)) add(predicate->conditions());
  std::erase_if(found, [&](const Variable& variable) { return std::ranges::contains(op.axes, variable); });
  return found;
}

}  // namespace intarsia::ir
