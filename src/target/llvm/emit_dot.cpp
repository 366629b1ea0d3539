#include "target/llvm/emit_dot.h"

#include <algorithm>

#include "kernel/ops.h"
#include "support/error.h"

namespace intarsia::target {
namespace {

using enum ElementType;

/// The instructions for one width of vector.
struct Intrinsics {
  int64_t lanes;
  /// Adds four products of bytes to a sum.
  std::string_view quads;
  /// Add two products of bytes in 16 bits, and two products of 16 bits in 32.
  std::string_view byte_pairs, pairs;
};

constexpr auto kIntrinsics = std::to_array<Intrinsics>({
    {4, "llvm.x86.avx512.vpdpbusd.128", "llvm.x86.ssse3.pmadd.ub.sw.128", "llvm.x86.sse2.pmadd.wd"},
    {8, "llvm.x86.avx512.vpdpbusd.256", "llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"},
    {16, "llvm.x86.avx512.vpdpbusd.512", "llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512"},
});

/// The first `count` words of a vector, which repeats as far as is needed.
LLVMValueRef words(const Module& module, LLVMValueRef vector, int64_t present, int64_t count) {
  LLVMValueRef cast = LLVMBuildBitCast(module.builder(), vector, module.type({I32, {present}}), "");
  if (present == count) return cast;
  std::vector<int64_t> picks(count);
  for (int64_t i = 0; i < count; ++i) picks[i] = i % present;
  return LLVMBuildShuffleVector(module.builder(), cast, cast, module.integers(picks, 32), "");
}

}  // namespace

LLVMValueRef emit_dot(const Module& module, const ir::Op& op, const std::vector<LLVMValueRef>& operands) {
  const int64_t lanes = kernel::lane_count(op.type);
  const auto* row = std::ranges::lower_bound(kIntrinsics, lanes, {}, &Intrinsics::lanes);
  const std::pair types(op.operand(0)->element(), op.operand(1)->element());
  check(row != kIntrinsics.end() && (types == std::pair(U8, I8) || types == std::pair(I16, I16)),
        "no instruction makes this dot");
  LLVMBuilderRef builder = module.builder();
  const auto operand = [&](size_t i) {
    const ir::Type& type = op.operand(i)->type;
    const int64_t size = byte_size(type.element);
    return LLVMBuildBitCast(builder,
                            words(module, operands[i], kernel::lane_count(type) * size / 4, row->lanes),
                            module.type({type.element, {row->lanes * 4 / size}}), "");
  };
  const auto add_pairs = [&](LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildAdd(builder, operand(2), module.call(row->pairs, {}, {a, b}), "");
  };
  LLVMValueRef sum = nullptr;
  if (types.first == I16) {
    sum = add_pairs(operand(0), operand(1));
  } else if (op.variant == kernel::Dot::ShortPairs) {
    LLVMValueRef pairs = module.call(row->byte_pairs, {}, {operand(0), operand(1)});
    sum = add_pairs(pairs, module.integer_like(pairs, 1));
  } else {
    sum = module.call(row->quads, {}, {operand(2), operand(0), operand(1)});
  }
  return LLVMBuildBitCast(builder, words(module, sum, row->lanes, lanes), module.type(op.type), "");
}

}  // namespace intarsia::target
