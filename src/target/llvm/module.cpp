#include "target/llvm/module.h"

#include "kernel/ops.h"
#include "support/error.h"

namespace intarsia::target {

LLVMTypeRef Module::type(const ir::Type& type) const {
  LLVMTypeRef element = type.element == ElementType::F32    ? LLVMFloatTypeInContext(context())
                        : type.element == ElementType::F64  ? LLVMDoubleTypeInContext(context())
                        : type.element == ElementType::Bool ? integer_type(1)
                                                            : integer_type(info(type.element).bits);
  return type.shape.empty() ? element : LLVMVectorType(element, kernel::lane_count(type));
}

LLVMTypeRef Module::stored_type(const ir::Type& type) const {
  return this->type({type.element == ElementType::Bool ? ElementType::U8 : type.element, type.shape});
}

LLVMValueRef Module::integers(std::span<const int64_t> values, int bits) const {
  std::vector<LLVMValueRef> elements;
  for (const int64_t value : values) elements.push_back(integer(value, bits));
  return LLVMConstVector(elements.data(), elements.size());
}

LLVMValueRef Module::integer_like(LLVMValueRef model, int64_t value) const {
  LLVMTypeRef type = LLVMTypeOf(model);
  return splat(LLVMConstInt(lanes(model) > 0 ? LLVMGetElementType(type) : type, value, 1), lanes(model));
}

unsigned Module::lanes(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind ? LLVMGetVectorSize(LLVMTypeOf(value)) : 0;
}

LLVMValueRef Module::splat(LLVMValueRef value, unsigned count) const {
  if (count == 0 || lanes(value) > 0) return value;
  LLVMValueRef blank = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), count));
  LLVMValueRef first = LLVMBuildInsertElement(builder(), blank, value, integer(0), "");
  return LLVMBuildShuffleVector(builder(), first, blank,
                                LLVMConstNull(LLVMVectorType(integer_type(32), count)), "");
}

LLVMValueRef Module::call(std::string_view name, std::vector<LLVMTypeRef> types,
                          std::vector<LLVMValueRef> arguments) const {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  check(id != 0, "LLVM has no intrinsic {}", name);
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(get(), id, types.data(), types.size());
  return LLVMBuildCall2(builder(), LLVMGlobalGetValueType(callee), callee, arguments.data(), arguments.size(),
                        "");
}

}  // namespace intarsia::target
