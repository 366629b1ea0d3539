#include "target/llvm/emit.h"

#include <algorithm>

#include "kernel/passes/distribute.h"
#include "support/error.h"
#include "target/llvm/compile.h"
#include "target/llvm/emit_dot.h"
#include "target/llvm/emit_index.h"
#include "target/llvm/emit_scalar.h"

namespace intarsia::target {
namespace {

using kernel::Access;
using kernel::Op;
using kernel::Value;

enum Parameter : uint8_t { kBuffers, kSizes, kStart, kFirst, kLast, kScratch };

class KernelEmitter {
 public:
  KernelEmitter(const Module& module, const ir::Function& kernel)
      : module_(module),
        builder_(module.builder()),
        kernel_(kernel),
        faults_(faults_of(kernel)),
        indices_(module) {}

  LLVMValueRef run() {
    LLVMTypeRef pointer = module_.pointer_type();
    LLVMTypeRef size = module_.integer_type(64);
    std::array parameters{pointer, pointer, size, size, size, pointer};
    function_ =
        LLVMAddFunction(module_.get(), "kernel",
                        LLVMFunctionType(module_.integer_type(32), parameters.data(), parameters.size(), 0));
    LLVMPositionBuilderAtEnd(builder_, new_block("entry"));

    const size_t given = kernel_.sizes.size() - kernel::kRangeSizes;
    for (size_t i = 0; i < kernel_.sizes.size(); ++i) {
      indices_.define(kernel_.sizes[i].symbol, i < given ? read_parameter(kSizes, size, i)
                                                         : LLVMGetParam(function_, kStart + i - given));
    }
    spare_word_ = LLVMBuildAlloca(builder_, size, "");
    int64_t arguments = 0;
    size_t scratches = 0;
    const ir::Exprs offsets = kernel::scratch_offsets(kernel_);
    ir::for_each_op(kernel_.body, [&](const Value& op) {
      if (kernel::is_argument(*op)) {
        values_[op] = read_parameter(kBuffers, pointer, arguments++);
      } else if (op->is(kernel::kBuffer, kernel::Memory::Scratch)) {
        values_[op] = advance(module_.integer_type(8), LLVMGetParam(function_, kScratch),
                              indices_.value(offsets.at(scratches++)));
      } else if (op->is(kernel::kBuffer)) {
        values_[op] = allocate(*op);
      }
    });
    emit(kernel_.body);
    LLVMBuildRet(builder_, module_.integer(0, 32));
    return function_;
  }

 private:
  LLVMBasicBlockRef new_block(const char* name) const {
    return LLVMAppendBasicBlockInContext(module_.context(), function_, name);
  }

  LLVMValueRef advance(LLVMTypeRef element, LLVMValueRef pointer, LLVMValueRef count) const {
    return LLVMBuildGEP2(builder_, element, pointer, &count, 1, "");
  }

  LLVMValueRef read_parameter(Parameter array, LLVMTypeRef type, int64_t position) const {
    return LLVMBuildLoad2(builder_, type,
                          advance(type, LLVMGetParam(function_, array), module_.integer(position)), "");
  }

  LLVMValueRef allocate(const Op& buffer) const {
    LLVMTypeRef array =
        LLVMArrayType2(module_.stored_type({buffer.element(), {}}), constant_value(buffer.shape()[0]));
    LLVMValueRef memory = LLVMBuildAlloca(builder_, array, "");
    LLVMSetAlignment(memory, 64);
    return memory;
  }

  LLVMValueRef operand(const Op& op, size_t position) const { return values_.at(op.operand(position)); }

  void emit(const ir::Block& block) {
    for (const Value& op : block) {
      if (op->is(kernel::kFor)) {
        loop(*op);
      } else if (op->is(kernel::kIf)) {
        branch(operand(*op, 0), [&] { emit(op->regions[0]); }, [&] { emit(op->regions[1]); });
      } else if (op->is(kernel::kWhile)) {
        loop_while(*op);
      } else if (op->is(kernel::kLet)) {
        indices_.define(op->axes[0], indices_.value(op->get<ir::Expr>()));
      } else if (op->is(kernel::kBind)) {
        bind(*op);
      } else if (!op->is(kernel::kBuffer)) {
        for (const ir::Variable& lane : op->axes) indices_.define_lanes(lane);
        values_[op] = instruction(*op);
      }
    }
  }

  LLVMValueRef instruction(const Op& op) {
    const unsigned lanes = op.rank() == 0 ? 0 : kernel::lane_count(op.type);
    if (op.is(kernel::kLoad)) return load(op);
    if (op.is(kernel::kStore)) return store(op);
    if (op.is(kernel::kAtomic)) return atomic(op);
    if (op.is(kernel::kSwapIf)) return swap_if(op);
    if (op.is(kernel::kPrefetch)) return prefetch(op);
    if (op.is(kernel::kConstant)) return constant(op);
    if (op.is(kernel::kIndex))
      return LLVMBuildTruncOrBitCast(builder_, module_.splat(indices_.value(op.get<ir::Expr>()), lanes),
                                     module_.type(op.type), "");
    if (op.is(kernel::kTest)) return module_.splat(indices_.test(op.get<ir::Predicate>(), op.axes), lanes);
    if (op.is(kernel::kBroadcast)) return module_.splat(operand(op, 0), lanes);
    if (op.is(kernel::kSplit)) return LLVMBuildBitCast(builder_, operand(op, 0), module_.type(op.type), "");
    if (op.is(kernel::kShuffle)) {
      LLVMValueRef picked = LLVMBuildShuffleVector(builder_, operand(op, 0), operand(op, 1),
                                                   module_.integers(op.get<std::vector<int64_t>>(), 32), "");
      return lanes > 0 ? picked : LLVMBuildExtractElement(builder_, picked, module_.integer(0), "");
    }
    std::vector<LLVMValueRef> operands;
    for (const ir::Operand& each : op.operands) operands.push_back(values_.at(each.value));
    return (op.is(kernel::kDot) ? emit_dot : emit_apply)(module_, op, operands);
  }

  LLVMValueRef constant(const Op& op) const {
    check(op.rank() == 0, "a kernel's constants are scalars");
    const ir::Number number = ir::to_numbers(op.get<Tensor>())[0];
    LLVMTypeRef type = module_.type(op.type);
    if (is_half(op.element())) return LLVMConstInt(type, op.get<Tensor>().elements<uint16_t>()[0], 0);
    return is_float(op.element())
               ? LLVMConstReal(type, number.real)
               : LLVMConstInt(type, number.integer, info(op.element()).kind == ElementKind::Signed);
  }

  void branch(LLVMValueRef condition, const std::function<void()>& then,
              const std::function<void()>& otherwise) {
    LLVMBasicBlockRef then_block = new_block("then");
    LLVMBasicBlockRef else_block = new_block("else");
    LLVMBasicBlockRef after = new_block("after");
    LLVMBuildCondBr(builder_, condition, then_block, else_block);
    for (const auto& [block, body] : {std::pair(then_block, &then), std::pair(else_block, &otherwise)}) {
      LLVMPositionBuilderAtEnd(builder_, block);
      (*body)();
      LLVMBuildBr(builder_, after);
    }
    LLVMPositionBuilderAtEnd(builder_, after);
  }

  /// With the test at the bottom, which is the form that LLVM's loop passes want.
  void loop(const Op& op) {
    check(op.variant == kernel::Loop::Serial, "only serial loops can be emitted");
    LLVMValueRef extent = indices_.value(op.axes[0].extent());
    LLVMValueRef zero = module_.integer(0);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder_);
    LLVMBasicBlockRef body = new_block(op.axes[0].name().c_str());
    LLVMBasicBlockRef after = new_block("after");
    if (op.axes[0].extent().range().low > 0) {
      LLVMBuildBr(builder_, body);
    } else {
      LLVMBuildCondBr(builder_, LLVMBuildICmp(builder_, LLVMIntSGT, extent, zero, ""), body, after);
    }
    LLVMPositionBuilderAtEnd(builder_, body);
    LLVMValueRef counter = LLVMBuildPhi(builder_, module_.integer_type(64), "");
    indices_.define(op.axes[0], counter);
    emit(op.regions[0]);
    LLVMValueRef next = LLVMBuildNSWAdd(builder_, counter, module_.integer(1), "");
    LLVMBasicBlockRef bottom = LLVMGetInsertBlock(builder_);
    LLVMBuildCondBr(builder_, LLVMBuildICmp(builder_, LLVMIntNE, next, extent, ""), body, after);
    LLVMAddIncoming(counter, &zero, &before, 1);
    LLVMAddIncoming(counter, &next, &bottom, 1);
    LLVMPositionBuilderAtEnd(builder_, after);
  }

  void loop_while(const Op& op) {
    LLVMBasicBlockRef top = new_block("while");
    LLVMBasicBlockRef body = new_block("body");
    LLVMBasicBlockRef after = new_block("after");
    LLVMBuildBr(builder_, top);
    LLVMPositionBuilderAtEnd(builder_, top);
    LLVMBuildCondBr(
        builder_,
        LLVMBuildIsNotNull(builder_, LLVMBuildLoad2(builder_, module_.integer_type(8), address(op), ""), ""),
        body, after);
    LLVMPositionBuilderAtEnd(builder_, body);
    emit(op.regions[0]);
    LLVMBuildBr(builder_, top);
    LLVMPositionBuilderAtEnd(builder_, after);
  }

  /// Where the mask is false it updates a word of the stack, which saves a branch.
  LLVMValueRef atomic(const Op& op) {
    const Value mask = kernel::mask_of(op);
    LLVMValueRef to =
        mask ? LLVMBuildSelect(builder_, values_.at(mask), address(op), spare_word_, "") : address(op);
    check(op.variant == ir::Scalar::Add, "only atomic sums can be emitted");
    return LLVMBuildAtomicRMW(builder_,
                              is_float(op.element()) ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd, to,
                              operand(op, 1), LLVMAtomicOrderingMonotonic, 0);
  }

  LLVMValueRef swap_if(const Op& op) {
    const auto bits = [&](size_t position) {
      return LLVMBuildZExtOrBitCast(builder_, operand(op, position),
                                    module_.integer_type(info(op.element()).bits), "");
    };
    LLVMValueRef outcome = LLVMBuildAtomicCmpXchg(
        builder_, address(op), bits(1), bits(2), LLVMAtomicOrderingMonotonic, LLVMAtomicOrderingMonotonic, 0);
    return LLVMBuildTruncOrBitCast(builder_, LLVMBuildExtractValue(builder_, outcome, 0, ""),
                                   module_.type(op.type), "");
  }

  void bind(const Op& op) {
    LLVMValueRef value = LLVMBuildSExtOrBitCast(builder_, operand(op, 0),
                                                module_.type({ElementType::I64, op.operand(0)->shape()}), "");
    if (op.get<std::string>().empty()) return indices_.define(op.axes[0], value);
    LLVMValueRef extent = module_.splat(indices_.value(op.axes[0].extent()), Module::lanes(value));
    LLVMValueRef is_wrong = LLVMBuildICmp(builder_, LLVMIntUGE, value, extent, "");
    if (const Value mask = kernel::mask_of(op)) {
      is_wrong = LLVMBuildAnd(builder_, is_wrong, values_.at(mask), "");
      value = LLVMBuildSelect(builder_, values_.at(mask), value, module_.integer_like(value, 0), "");
    }
    if (Module::lanes(value) > 0)
      is_wrong = module_.call("llvm.vector.reduce.or", {LLVMTypeOf(is_wrong)}, {is_wrong});
    LLVMBasicBlockRef fault = new_block("fault");
    LLVMBasicBlockRef next = new_block("checked");
    LLVMBuildCondBr(builder_, is_wrong, fault, next);
    LLVMPositionBuilderAtEnd(builder_, fault);
    LLVMBuildRet(builder_, module_.integer(
                               1 + std::ranges::find(faults_, op.get<std::string>()) - faults_.begin(), 32));
    LLVMPositionBuilderAtEnd(builder_, next);
    indices_.define(op.axes[0], value);
  }

  /// The constant comes last, where it folds into the instruction.
  LLVMValueRef address(const Value& buffer, const ir::Expr& offset, unsigned lanes = 0) {
    LLVMTypeRef element = module_.stored_type({buffer->element(), {}});
    LLVMValueRef moving = module_.splat(indices_.value(offset - offset.constant_term()), lanes);
    return advance(element, advance(element, values_.at(buffer), moving),
                   module_.integer(offset.constant_term()));
  }

  /// Of an access's first lane, or for a gather of each.
  LLVMValueRef address(const Op& op) {
    const ir::Expr& offset = op.map(0).results.at(0);
    if (op.variant == Access::Gather)
      return address(op.operand(0), offset, constant_value(op.axes[0].extent()));
    return address(op.operand(0), op.axes.empty() ? offset : offset - op.axes[0]);
  }

  /// For reading, as data, into the second cache.
  LLVMValueRef prefetch(const Op& op) {
    return module_.call("llvm.prefetch", {module_.pointer_type()},
                        {address(op.operand(0), op.get<ir::Expr>()), module_.integer(0, 32),
                         module_.integer(2, 32), module_.integer(1, 32)});
  }

  /// A vector of bools for an access that needs one of the masked intrinsics, else null.
  LLVMValueRef vector_mask(const Op& op) const {
    const Value mask = kernel::mask_of(op);
    if (!mask && op.variant != Access::Gather) return nullptr;
    return module_.splat(mask ? values_.at(mask) : module_.integer(-1, 1),
                         constant_value(product(extents(op.axes))));
  }

  LLVMValueRef load(const Op& op) {
    LLVMTypeRef type = module_.stored_type(op.type);
    LLVMValueRef from = address(op);
    LLVMValueRef value = nullptr;
    if (LLVMValueRef mask = vector_mask(op)) {
      LLVMTypeRef vector = op.axes.empty() ? LLVMVectorType(type, 1) : type;
      value = module_.call(op.variant == Access::Gather ? "llvm.masked.gather" : "llvm.masked.load",
                           {vector, LLVMTypeOf(from)}, {from, mask, LLVMConstNull(vector)});
      value = LLVMBuildBitCast(builder_, value, type, "");
    } else {
      value = LLVMBuildLoad2(builder_, type, from, "");
      LLVMSetAlignment(value, byte_size(op.element()));
      if (kernel::is_read_only(*op.operand(0))) mark_invariant(value);
    }
    return op.element() == ElementType::Bool
               ? LLVMBuildICmp(builder_, LLVMIntNE, value, LLVMConstNull(type), "")
               : value;
  }

  void mark_invariant(LLVMValueRef load) const {
    constexpr std::string_view kName = "invariant.load";
    LLVMSetMetadata(
        load, LLVMGetMDKindIDInContext(module_.context(), kName.data(), kName.size()),
        LLVMMetadataAsValue(module_.context(), LLVMMDNodeInContext2(module_.context(), nullptr, 0)));
  }

  LLVMValueRef store(const Op& op) {
    const ir::Type& type = op.operand(1)->type;
    LLVMValueRef value = LLVMBuildZExtOrBitCast(builder_, operand(op, 1), module_.stored_type(type), "");
    LLVMValueRef to = address(op);
    if (LLVMValueRef mask = vector_mask(op)) {
      value = module_.splat(value, 1);
      return module_.call(op.variant == Access::Gather ? "llvm.masked.scatter" : "llvm.masked.store",
                          {LLVMTypeOf(value), LLVMTypeOf(to)}, {value, to, mask});
    }
    LLVMValueRef instruction = LLVMBuildStore(builder_, value, to);
    LLVMSetAlignment(instruction, byte_size(type.element));
    return instruction;
  }

  const Module& module_;
  LLVMBuilderRef builder_;
  const ir::Function& kernel_;
  std::vector<std::string> faults_;
  IndexEmitter indices_;
  LLVMValueRef function_ = nullptr;
  LLVMValueRef spare_word_ = nullptr;
  ir::ValueMap<LLVMValueRef> values_;
};

}  // namespace

std::vector<std::string> faults_of(const ir::Function& kernel) {
  std::vector<std::string> faults;
  ir::for_each_op(kernel.body, [&](const Value& op) {
    if (op->is(kernel::kBind) && !op->get<std::string>().empty() &&
        !std::ranges::contains(faults, op->get<std::string>()))
      faults.push_back(op->get<std::string>());
  });
  return faults;
}

LLVMValueRef emit_kernel(const Module& module, const ir::Function& kernel) {
  return KernelEmitter(module, kernel).run();
}

}  // namespace intarsia::target
