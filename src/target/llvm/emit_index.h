#pragma once

#include <map>

#include "target/llvm/module.h"

namespace intarsia::target {

/// Turns index expressions into int64 arithmetic. A result is a vector if one of its variables is.
class IndexEmitter {
 public:
  explicit IndexEmitter(const Module& module) : module_(module), builder_(module.builder()) {}

  /// Variables that are defined later count as changing more often.
  void define(const ir::Variable& variable, LLVMValueRef value);
  /// Defines a variable as the numbers of its lanes.
  void define_lanes(const ir::Variable& lane);

  LLVMValueRef value(const ir::Expr& e);
  /// `lanes` are the axes of the op that asks: none, or one that has been defined as lanes.
  LLVMValueRef test(const ir::Predicate& predicate, const ir::Variables& lanes);

 private:
  struct Definition {
    LLVMValueRef value;
    int age;
    LLVMBasicBlockRef block;
  };

  /// The last variable of a term to have been defined.
  const Definition& newest(const index::Term& term) const;
  LLVMValueRef atom(const index::Atom& atom);
  LLVMValueRef operation(const index::Atom& atom);
  LLVMValueRef divide(const index::AtomNode& atom, LLVMValueRef a, LLVMValueRef b);
  LLVMValueRef look_up(const std::vector<int64_t>& table, LLVMValueRef position);
  LLVMValueRef holds(const ir::Expr& condition, const ir::Variables& lanes);
  LLVMValueRef binary(LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b) const;
  LLVMValueRef clamp(LLVMValueRef value, int64_t low, int64_t high) const;

  const Module& module_;
  LLVMBuilderRef builder_;
  std::map<ir::Variable, Definition> variables_;
  int definitions_ = 0;
  std::map<std::vector<int64_t>, LLVMValueRef> tables_;
};

}  // namespace intarsia::target
