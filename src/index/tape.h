#pragma once

#include <map>

#include "index/expr.h"

namespace intarsia::index {

/// Expressions as straight-line code over numbered slots, to be evaluated many times.
class Tape {
 public:
  using Slot = uint32_t;

  enum class Opcode : uint8_t { Add, Multiply, FloorDiv, Mod, Min, Max, Select, Xor, Lookup };

  /// `result = opcode(a, b, c)`. A look-up reads slot `b + a`, with `a` clamped to [0, c].
  struct Step {
    Opcode opcode;
    Slot result, a, b, c;
  };

  /// Gives a variable a slot, which the caller fills before each `run`.
  Slot add_input(const Variable& variable);
  /// Makes a variable stand for an expression.
  void define(const Variable& variable, const Expr& value);
  /// The slot in which `run` leaves the value of `e`. Shared parts are computed once.
  Slot add(const Expr& e);

  void run();
  int64_t& operator[](Slot slot) { return slots_[slot]; }

  const std::vector<int64_t>& slots() const { return slots_; }
  const std::vector<Step>& steps() const { return steps_; }

 private:
  Slot new_slot(int64_t value);
  Slot add_step(Opcode opcode, Slot a, Slot b, Slot c = 0);
  Slot add_atom(const AtomNode& atom);

  std::vector<int64_t> slots_;
  std::vector<Step> steps_;
  std::map<Expr, Slot> known_;
};

}  // namespace intarsia::index
