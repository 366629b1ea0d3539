#pragma once

#include <llvm-c/Core.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ir/op.h"

namespace intarsia::target {

template <auto Dispose>
struct Disposer {
  void operator()(auto* handle) const { Dispose(handle); }
};

/// Owns an object of LLVM's C interface.
template <class Handle, auto Dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Disposer<Dispose>>;

/// An LLVM module with a context of its own, and shorthands for building in it.
class Module {
 public:
  LLVMContextRef context() const { return context_.get(); }
  LLVMModuleRef get() const { return module_.get(); }
  LLVMBuilderRef builder() const { return builder_.get(); }

  /// In registers, where a bool is one bit.
  LLVMTypeRef type(const ir::Type& type) const;
  /// In memory, where a bool is a byte.
  LLVMTypeRef stored_type(const ir::Type& type) const;
  LLVMTypeRef integer_type(int bits) const { return LLVMIntTypeInContext(context(), bits); }
  LLVMTypeRef pointer_type() const { return LLVMPointerTypeInContext(context(), 0); }

  LLVMValueRef integer(int64_t value, int bits = 64) const {
    return LLVMConstInt(integer_type(bits), value, 1);
  }
  LLVMValueRef integers(std::span<const int64_t> values, int bits) const;
  /// An integer with the type of `model`, in each of its lanes.
  LLVMValueRef integer_like(LLVMValueRef model, int64_t value) const;

  /// 0 for a scalar.
  static unsigned lanes(LLVMValueRef value);
  /// Makes a scalar a vector of `count` lanes, unless that is 0.
  LLVMValueRef splat(LLVMValueRef value, unsigned count) const;

  /// Calls an intrinsic, whose overloads `types` choose among.
  LLVMValueRef call(std::string_view name, std::vector<LLVMTypeRef> types,
                    std::vector<LLVMValueRef> arguments) const;

 private:
  Owned<LLVMContextRef, LLVMContextDispose> context_{LLVMContextCreate()};
  Owned<LLVMModuleRef, LLVMDisposeModule> module_{LLVMModuleCreateWithNameInContext("intarsia", context())};
  Owned<LLVMBuilderRef, LLVMDisposeBuilder> builder_{LLVMCreateBuilderInContext(context())};
};

}  // namespace intarsia::target
