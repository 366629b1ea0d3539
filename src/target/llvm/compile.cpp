#include "target/llvm/compile.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Error.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <mutex>

#include "support/text.h"
#include "target/llvm/emit.h"
#include "target/llvm/link.h"

namespace intarsia::target {
namespace {

/// Kernels arrive vectorised and unrolled. What is left is to put local buffers in registers, and to share
/// and hoist index arithmetic.
constexpr const char* kPasses = "function(sroa,early-cse,loop-mssa(licm),early-cse,adce)";

using Message = Owned<char*, LLVMDisposeMessage>;
using TargetMachine = Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;

/// Runs a function of LLVM's that returns true on failure, and leaves its reason in a message.
template <class Call>
void expect_success(const Call& call) {
  char* text = nullptr;
  const bool failed = call(&text);
  const Message message(text);
  if (failed) fail("LLVM: {}", text);
}

TargetMachine make_machine(const machine::Cpu& cpu) {
  static std::once_flag started;
  std::call_once(started, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });
  LLVMTargetRef target = nullptr;
  expect_success([&](char** error) { return LLVMGetTargetFromTriple(cpu.triple.c_str(), &target, error); });
  const std::string features =
      join(cpu.features, ",", [](const std::string& feature) { return "+" + feature; });
  return TargetMachine(LLVMCreateTargetMachine(target, cpu.triple.c_str(), "", features.c_str(),
                                               LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall));
}

void set_attributes(const Module& module, LLVMValueRef function, const machine::Cpu& cpu) {
  // Without these, LLVM would split 512-bit vectors in two.
  const std::string bits = std::to_string(cpu.vector_bytes * 8);
  LLVMAddTargetDependentFunctionAttr(function, "min-legal-vector-width", bits.c_str());
  LLVMAddTargetDependentFunctionAttr(function, "prefer-vector-width", bits.c_str());
  LLVMAddTargetDependentFunctionAttr(function, "tune-cpu", "generic");
  constexpr std::string_view kNoUnwind = "nounwind";
  const unsigned kind = LLVMGetEnumAttributeKindForName(kNoUnwind.data(), kNoUnwind.size());
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(module.context(), kind, 0));
}

/// A kernel as optimised LLVM IR.
class Translation {
 public:
  Translation(const ir::Function& kernel, const machine::Cpu& cpu) : machine_(make_machine(cpu)) {
    const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(LLVMCreateTargetDataLayout(machine_.get()));
    LLVMSetTarget(module_.get(), cpu.triple.c_str());
    LLVMSetModuleDataLayout(module_.get(), layout.get());
    set_attributes(module_, emit_kernel(module_, kernel), cpu);
    expect_success(
        [&](char** error) { return LLVMVerifyModule(module_.get(), LLVMReturnStatusAction, error); });

    const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(
        LLVMCreatePassBuilderOptions());
    if (LLVMErrorRef error = LLVMRunPasses(module_.get(), kPasses, machine_.get(), options.get())) {
      fail("LLVM: {}", Owned<char*, LLVMDisposeErrorMessage>(LLVMGetErrorMessage(error)).get());
    }
  }

  std::string text() const { return Message(LLVMPrintModuleToString(module_.get())).get(); }

  std::string generate(LLVMCodeGenFileType type) && {
    LLVMMemoryBufferRef handle = nullptr;
    expect_success([&](char** error) {
      return LLVMTargetMachineEmitToMemoryBuffer(machine_.get(), module_.get(), type, error, &handle);
    });
    const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> buffer(handle);
    return {LLVMGetBufferStart(handle), LLVMGetBufferSize(handle)};
  }

 private:
  TargetMachine machine_;
  Module module_;
};

}  // namespace

MachineCode compile(const ir::Function& kernel, const machine::Cpu& cpu) {
  return link(Translation(kernel, cpu).generate(LLVMObjectFile));
}

std::string to_llvm_ir(const ir::Function& kernel, const machine::Cpu& cpu) {
  return Translation(kernel, cpu).text();
}

std::string to_assembly(const ir::Function& kernel, const machine::Cpu& cpu) {
  return Translation(kernel, cpu).generate(LLVMAssemblyFile);
}

}  // namespace intarsia::target
