#include "index/tape.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace intarsia::index {

Tape::Slot Tape::new_slot(int64_t value) {
  slots_.push_back(value);
  return slots_.size() - 1;
}

Tape::Slot Tape::add_step(Opcode opcode, Slot a, Slot b, Slot c) {
  return steps_.emplace_back(Step{opcode, new_slot(0), a, b, c}).result;
}

Tape::Slot Tape::add_input(const Variable& variable) { return known_[Expr(variable.atom())] = new_slot(0); }

void Tape::define(const Variable& variable, const Expr& value) {
  const Slot slot = add(value);
  known_[Expr(variable.atom())] = slot;
}

Tape::Slot Tape::add_atom(const AtomNode& atom) {
  check(atom.kind != AtomKind::Variable, "the variable {} has no value", atom.name);
  std::vector<Slot> in;
  for (const Expr& operand : atom.operands) in.push_back(add(operand));
  switch (atom.kind) {
    case AtomKind::FloorDiv:
      return add_step(Opcode::FloorDiv, in[0], in[1]);
    case AtomKind::Mod:
      return add_step(Opcode::Mod, in[0], in[1]);
    case AtomKind::Min:
      return add_step(Opcode::Min, in[0], in[1]);
    case AtomKind::Max:
      return add_step(Opcode::Max, in[0], in[1]);
    case AtomKind::Select:
      return add_step(Opcode::Select, in[0], in[1], in[2]);
    case AtomKind::Xor:
      return add_step(Opcode::Xor, in[0], in[1]);
    default:
      const Slot last = add(std::ssize(atom.table) - 1);
      slots_.append_range(atom.table);
      return add_step(Opcode::Lookup, in[0], slots_.size() - atom.table.size(), last);
  }
}

Tape::Slot Tape::add(const Expr& e) {
  if (const auto found = known_.find(e); found != known_.end()) return found->second;
  const auto remember = [&](Slot slot) { return known_[e] = slot; };
  if (e.is_constant()) return remember(new_slot(e.constant_term()));
  if (const AtomNode* atom = e.as_atom()) return remember(add_atom(*atom));

  std::optional<Slot> sum;
  const auto fold = [&](std::optional<Slot>& total, Opcode opcode, Slot next) {
    total = total ? add_step(opcode, *total, next) : next;
  };
  for (const Term& term : e.terms()) {
    std::optional<Slot> value;
    for (const Atom& atom : term.factors) fold(value, Opcode::Multiply, add(Expr(atom)));
    if (term.coefficient != 1) fold(value, Opcode::Multiply, add(term.coefficient));
    fold(sum, Opcode::Add, *value);
  }
  if (e.constant_term() != 0) fold(sum, Opcode::Add, add(e.constant_term()));
  return remember(*sum);
}

void Tape::run() {
  for (const Step& step : steps_) {
    const int64_t a = slots_[step.a];
    const int64_t b = slots_[step.b];
    int64_t& result = slots_[step.result];
    switch (step.opcode) {
      case Opcode::Add:
        result = checked_add(a, b);
        break;
      case Opcode::Multiply:
        result = checked_mul(a, b);
        break;
      case Opcode::FloorDiv:
        result = floor_div(a, b);
        break;
      case Opcode::Mod:
        result = floor_mod(a, b);
        break;
      case Opcode::Min:
        result = std::min(a, b);
        break;
      case Opcode::Max:
        result = std::max(a, b);
        break;
      case Opcode::Select:
        result = a >= 0 ? b : slots_[step.c];
        break;
      case Opcode::Xor:
        result = a ^ b;
        break;
      case Opcode::Lookup:
        result = slots_[step.b + std::clamp<int64_t>(a, 0, slots_[step.c])];
        break;
    }
  }
}

}  // namespace intarsia::index
