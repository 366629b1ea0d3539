#include "target/llvm/emit_scalar.h"

#include "support/error.h"

namespace intarsia::target {
namespace {

using enum ir::Scalar;

class ApplyEmitter {
 public:
  ApplyEmitter(const Module& module, const ir::Op& op, const std::vector<LLVMValueRef>& operands)
      : module_(module),
        builder_(module.builder()),
        function_(op.variant.as<ir::Scalar>()),
        from_(info(op.operands.back().value->element())),
        to_(info(op.element())),
        result_(module.type(op.type)),
        in_(operands) {}

  LLVMValueRef run() const {
    if (function_ == Select) return select(in_[0], in_[1], in_[2]);
    if (function_ == Bitcast) return LLVMBuildBitCast(builder_, in_[0], result_, "");
    if (function_ == Cast) return cast(in_[0]);
    return from_.kind == ElementKind::Float ? on_floats(in_[0], in_.back()) : on_integers(in_[0], in_.back());
  }

 private:
  bool is_signed() const { return from_.kind == ElementKind::Signed; }
  LLVMValueRef binary(LLVMOpcode opcode, LLVMValueRef a, LLVMValueRef b) const {
    return LLVMBuildBinOp(builder_, opcode, a, b, "");
  }
  LLVMValueRef select(LLVMValueRef test, LLVMValueRef a, LLVMValueRef b) const {
    return LLVMBuildSelect(builder_, test, a, b, "");
  }
  LLVMValueRef compare(LLVMRealPredicate how, LLVMValueRef a, LLVMValueRef b) const {
    return LLVMBuildFCmp(builder_, how, a, b, "");
  }
  LLVMValueRef compare(LLVMIntPredicate how, LLVMValueRef a, LLVMValueRef b) const {
    return LLVMBuildICmp(builder_, how, a, b, "");
  }
  LLVMValueRef intrinsic(std::string_view name) const { return module_.call(name, {result_}, in_); }
  [[noreturn]] void refuse() const { fail("{} has no instruction", describe(function_).name); }

  /// The inner select is one instruction, which passes on a NaN in `a`. The outer folds away for a constant
  /// `b`.
  LLVMValueRef extreme(LLVMRealPredicate beats, LLVMValueRef a, LLVMValueRef b) const {
    return select(compare(LLVMRealUNO, b, b), b, select(compare(beats, b, a), b, a));
  }

  LLVMValueRef on_floats(LLVMValueRef a, LLVMValueRef b) const {
    // clang-format off
    switch (function_) {
      case Add:         return binary(LLVMFAdd, a, b);
      case Subtract:    return binary(LLVMFSub, a, b);
      case Multiply:    return binary(LLVMFMul, a, b);
      case Divide:      return binary(LLVMFDiv, a, b);
      case MultiplyAdd: return intrinsic("llvm.fma");
      case Negate:      return LLVMBuildFNeg(builder_, a, "");
      case Abs:         return intrinsic("llvm.fabs");
      case Min:         return extreme(LLVMRealOLT, a, b);
      case Max:         return extreme(LLVMRealOGT, a, b);
      case Floor:       return intrinsic("llvm.floor");
      case Ceil:        return intrinsic("llvm.ceil");
      case Round:       return intrinsic("llvm.roundeven");
      case Sqrt:        return intrinsic("llvm.sqrt");
      case Equal:       return compare(LLVMRealOEQ, a, b);
      case Less:        return compare(LLVMRealOLT, a, b);
      case LessEqual:   return compare(LLVMRealOLE, a, b);
      default:          refuse();
    }
    // clang-format on
  }

  LLVMValueRef on_integers(LLVMValueRef a, LLVMValueRef b) const {
    const auto less = [&](LLVMValueRef x, LLVMValueRef y) {
      return compare(is_signed() ? LLVMIntSLT : LLVMIntULT, x, y);
    };
    const auto count = [&] { return binary(LLVMAnd, b, module_.integer_like(b, from_.bits - 1)); };
    // clang-format off
    switch (function_) {
      case Add:         return binary(LLVMAdd, a, b);
      case Subtract:    return binary(LLVMSub, a, b);
      case Multiply:    return binary(LLVMMul, a, b);
      case Divide:      return divide(a, b);
      case MultiplyAdd: return binary(LLVMAdd, binary(LLVMMul, a, in_[1]), in_[2]);
      case Negate:      return LLVMBuildNeg(builder_, a, "");
      case Abs:         return select(less(a, module_.integer_like(a, 0)), LLVMBuildNeg(builder_, a, ""), a);
      case Min:         return select(less(a, b), a, b);
      case Max:         return select(less(a, b), b, a);
      case Equal:       return compare(LLVMIntEQ, a, b);
      case Less:        return less(a, b);
      case LessEqual:   return LLVMBuildNot(builder_, less(b, a), "");
      case And:         return binary(LLVMAnd, a, b);
      case Or:          return binary(LLVMOr, a, b);
      case Xor:         return binary(LLVMXor, a, b);
      case ShiftLeft:   return binary(LLVMShl, a, count());
      case ShiftRight:  return binary(is_signed() ? LLVMAShr : LLVMLShr, a, count());
      default:          refuse();
    }
    // clang-format on
  }

  /// The processor traps on a divisor of 0, and of -1 for the least integer. Multiplying gives both results.
  LLVMValueRef divide(LLVMValueRef a, LLVMValueRef b) const {
    LLVMValueRef traps = compare(LLVMIntEQ, b, module_.integer_like(b, 0));
    if (is_signed()) traps = binary(LLVMOr, traps, compare(LLVMIntEQ, b, module_.integer_like(b, -1)));
    LLVMValueRef quotient =
        binary(is_signed() ? LLVMSDiv : LLVMUDiv, a, select(traps, module_.integer_like(b, 1), b));
    return select(traps, binary(LLVMMul, a, b), quotient);
  }

  /// A float16 is held as its bits, so that only the conversions need the processor to know it.
  LLVMValueRef cast_half(LLVMValueRef a) const {
    LLVMTypeRef half = LLVMHalfTypeInContext(module_.context());
    if (Module::lanes(a) > 0) half = LLVMVectorType(half, Module::lanes(a));
    return is_half(to_.type)
               ? LLVMBuildBitCast(builder_, LLVMBuildFPTrunc(builder_, a, half, ""), result_, "")
               : LLVMBuildFPExt(builder_, LLVMBuildBitCast(builder_, a, half, ""), result_, "");
  }

  LLVMValueRef cast(LLVMValueRef a) const {
    if (is_half(from_.type) || is_half(to_.type)) return cast_half(a);
    const bool from_float = from_.kind == ElementKind::Float;
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(a));
    if (to_.kind == ElementKind::Bool)
      return from_float ? compare(LLVMRealUNE, a, zero) : compare(LLVMIntNE, a, zero);
    if (to_.kind == ElementKind::Float) {
      if (from_float) return LLVMBuildFPCast(builder_, a, result_, "");
      return LLVMBuildCast(builder_, is_signed() ? LLVMSIToFP : LLVMUIToFP, a, result_, "");
    }
    if (!from_float) return LLVMBuildIntCast2(builder_, a, result_, is_signed(), "");
    return module_.call(to_.kind == ElementKind::Signed ? "llvm.fptosi.sat" : "llvm.fptoui.sat",
                        {result_, LLVMTypeOf(a)}, {a});
  }

  const Module& module_;
  LLVMBuilderRef builder_;
  ir::Scalar function_;
  const ElementInfo& from_;
  const ElementInfo& to_;
  LLVMTypeRef result_;
  const std::vector<LLVMValueRef>& in_;
};

}  // namespace

LLVMValueRef emit_apply(const Module& module, const ir::Op& op, const std::vector<LLVMValueRef>& operands) {
  return ApplyEmitter(module, op, operands).run();
}

}  // namespace intarsia::target
