#include "target/llvm/emit_index.h"

#include <algorithm>
#include <numeric>

#include "support/error.h"

namespace intarsia::target {

using index::AtomKind;
using ir::Expr;

void IndexEmitter::define(const ir::Variable& variable, LLVMValueRef value) {
  variables_.insert_or_assign(variable, Definition{value, definitions_++, LLVMGetInsertBlock(builder_)});
}

void IndexEmitter::define_lanes(const ir::Variable& lane) {
  std::vector<int64_t> numbers(constant_value(lane.extent()));
  std::ranges::iota(numbers, 0);
  define(lane, module_.integers(numbers, 64));
}

LLVMValueRef IndexEmitter::binary(LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b) const {
  return LLVMBuildBinOp(builder_, opcode, module_.splat(a, Module::lanes(b)),
                        module_.splat(b, Module::lanes(a)), "");
}

LLVMValueRef IndexEmitter::clamp(LLVMValueRef value, int64_t low, int64_t high) const {
  LLVMValueRef raised =
      module_.call("llvm.smax", {LLVMTypeOf(value)}, {value, module_.integer_like(value, low)});
  return module_.call("llvm.smin", {LLVMTypeOf(value)}, {raised, module_.integer_like(value, high)});
}

const IndexEmitter::Definition& IndexEmitter::newest(const index::Term& term) const {
  ir::Variables used;
  collect_variables(Expr(0, {term}), used);
  return variables_.at(
      std::ranges::max(used, {}, [&](const ir::Variable& each) { return variables_.at(each).age; }));
}

LLVMValueRef IndexEmitter::value(const Expr& e) {
  // The terms of outer loops are added first, so that their sum can leave the inner ones.
  std::multimap<int, const index::Term*> terms;
  for (const index::Term& term : e.terms()) terms.emplace(e.terms().size() > 1 ? newest(term).age : 0, &term);
  LLVMValueRef sum = nullptr;
  for (const auto& [age, term] : terms) {
    LLVMValueRef product = term->coefficient == 1 ? nullptr : module_.integer(term->coefficient);
    for (const index::Atom& factor : term->factors)
      product = product ? binary(LLVMMul, atom(factor), product) : atom(factor);
    sum = sum ? binary(LLVMAdd, sum, product) : product;
  }
  if (!sum) return module_.integer(e.constant_term());
  return e.constant_term() == 0 ? sum : binary(LLVMAdd, sum, module_.integer(e.constant_term()));
}

LLVMValueRef IndexEmitter::atom(const index::Atom& atom) {
  if (atom->kind == AtomKind::Variable) return variables_.at(ir::Variable(atom)).value;
  const bool divides = atom->kind == AtomKind::FloorDiv || atom->kind == AtomKind::Mod;
  if (!divides || atom->operands[1].is_constant()) return operation(atom);

  // LLVM leaves such a division inside a loop, for fear of a trap. It goes where its last variable is
  // defined, and the freeze keeps strength reduction from writing it out again.
  LLVMBasicBlockRef current = LLVMGetInsertBlock(builder_);
  const auto resume_at = [&](LLVMBasicBlockRef block) {
    LLVMPositionBuilder(builder_, block, LLVMGetBasicBlockTerminator(block));
  };
  resume_at(newest({1, {atom}}).block);
  LLVMValueRef result = LLVMBuildFreeze(builder_, operation(atom), "");
  resume_at(current);
  return result;
}

LLVMValueRef IndexEmitter::operation(const index::Atom& atom) {
  std::vector<LLVMValueRef> in;
  unsigned lanes = 0;
  for (const Expr& operand : atom->operands)
    lanes = std::max(lanes, Module::lanes(in.emplace_back(value(operand))));
  for (LLVMValueRef& operand : in) operand = module_.splat(operand, lanes);
  switch (atom->kind) {
    case AtomKind::Min:
      return module_.call("llvm.smin", {LLVMTypeOf(in[0])}, in);
    case AtomKind::Max:
      return module_.call("llvm.smax", {LLVMTypeOf(in[0])}, in);
    case AtomKind::Select:
      return LLVMBuildSelect(builder_,
                             LLVMBuildICmp(builder_, LLVMIntSGE, in[0], module_.integer_like(in[0], 0), ""),
                             in[1], in[2], "");
    case AtomKind::Xor:
      return binary(LLVMXor, in[0], in[1]);
    case AtomKind::Lookup:
      return look_up(atom->table, provably_within(atom->operands[0], std::ssize(atom->table))
                                      ? in[0]
                                      : clamp(in[0], 0, std::ssize(atom->table) - 1));
    default:
      return divide(*atom, in[0], in[1]);
  }
}

LLVMValueRef IndexEmitter::divide(const index::AtomNode& atom, LLVMValueRef a, LLVMValueRef b) {
  if (!atom.operands[1].is_constant())
    b = module_.call("llvm.smax", {LLVMTypeOf(b)}, {b, module_.integer_like(b, 1)});
  LLVMValueRef quotient = nullptr;
  if (atom.operands[0].range().low >= 0) {
    quotient = binary(LLVMUDiv, a, b);
  } else {
    // For a negative a, rounding down gives ~(~a / b).
    LLVMValueRef sign = binary(LLVMAShr, a, module_.integer(63));
    quotient = binary(LLVMXor, binary(LLVMUDiv, binary(LLVMXor, a, sign), b), sign);
  }
  return atom.kind == AtomKind::FloorDiv ? quotient : binary(LLVMSub, a, binary(LLVMMul, quotient, b));
}

LLVMValueRef IndexEmitter::look_up(const std::vector<int64_t>& table, LLVMValueRef position) {
  LLVMValueRef& global = tables_[table];
  if (!global) {
    LLVMValueRef entries = module_.integers(table, 64);
    global = LLVMAddGlobal(module_.get(), LLVMTypeOf(entries), "table");
    LLVMSetInitializer(global, entries);
    LLVMSetGlobalConstant(global, 1);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global, sizeof(int64_t));
  }
  LLVMValueRef address = LLVMBuildGEP2(builder_, module_.integer_type(64), global, &position, 1, "");
  const unsigned lanes = Module::lanes(position);
  if (lanes == 0) return LLVMBuildLoad2(builder_, LLVMTypeOf(position), address, "");
  return module_.call("llvm.masked.gather", {LLVMTypeOf(position), LLVMTypeOf(address)},
                      {address, module_.splat(module_.integer(-1, 1), lanes), position});
}

LLVMValueRef IndexEmitter::holds(const Expr& condition, const ir::Variables& lanes) {
  // The usual test, of a bound against the lane's number, fits in 32-bit lanes once the bound is clamped.
  constexpr int64_t kLimit = 1 << 30;
  const auto step = lanes.empty() ? std::nullopt : stride(condition, lanes[0]);
  const Expr moving = step ? *step * lanes[0] : 0;
  const bool is_narrow =
      step && step->is_constant() && moving.range().low > -kLimit && moving.range().high < kLimit;
  LLVMValueRef left = value(is_narrow ? condition - moving : condition);
  LLVMValueRef right = value(is_narrow ? -moving : 0);
  if (is_narrow && moving != 0 && Module::lanes(left) == 0) {
    left = LLVMBuildTrunc(builder_, clamp(left, -kLimit, kLimit), module_.integer_type(32), "");
    right =
        LLVMBuildTrunc(builder_, right, LLVMVectorType(module_.integer_type(32), Module::lanes(right)), "");
  }
  return LLVMBuildICmp(builder_, LLVMIntSGE, module_.splat(left, Module::lanes(right)),
                       module_.splat(right, Module::lanes(left)), "");
}

LLVMValueRef IndexEmitter::test(const ir::Predicate& predicate, const ir::Variables& lanes) {
  LLVMValueRef all = nullptr;
  for (const Expr& condition : predicate.conditions())
    all = all ? binary(LLVMAnd, all, holds(condition, lanes)) : holds(condition, lanes);
  return all ? all : module_.integer(-1, 1);
}

}  // namespace intarsia::target
