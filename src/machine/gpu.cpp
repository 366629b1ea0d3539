#include "machine/gpu.h"

#include "support/error.h"

namespace intarsia::machine {
namespace {

using enum ElementType;

MatrixInstruction mma(ElementType operand, ElementType sum, std::string_view types) {
  // A register holds neighbours along K. Four threads share a row, and have half of K in one register each.
  const int64_t packed = 4 / byte_size(operand);
  const int64_t k = 8 * packed;
  const auto partition = [&](std::string_view rows) {
    return index::Partition::parse(fmt::format("8a1 4b{0} | 2b{1} {2} {0}b1", packed, k / 2, rows));
  };
  return {fmt::format("mma.sync.aligned.m16n8k{}.row.col.{}", k, types),
          operand,
          sum,
          16,
          8,
          k,
          partition("2a8"),
          partition(""),
          index::Partition::parse("8a1 4b2 | 2a8 2b1")};
}

}  // namespace

Gpu webgpu(int64_t most_threads, int64_t shared_bytes, int64_t most_buffers) {
  return {"webgpu", Gpu::Language::Wgsl, most_threads, shared_bytes, most_buffers};
}

Gpu cuda(int capability) {
  check<Unsupported>(capability >= 80, "CUDA needs a compute capability of 8.0 or more, not {}.{}",
                     capability / 10, capability % 10);
  const int64_t shared_kib = capability == 80 || capability == 87            ? 163
                             : capability / 10 == 9 || capability / 10 == 10 ? 227
                                                                             : 99;
  return {.name = fmt::format("cuda:sm_{}", capability),
          .language = Gpu::Language::Cuda,
          .most_threads = 1024,
          .shared_bytes = shared_kib << 10,
          .most_buffers = 256,
          .warp = 32,

          .has_matrix_load = true,
          .has_group_product = capability == 90,
          .instructions = {mma(F16, F32, "f32.f16.f16.f32"), mma(BF16, F32, "f32.bf16.bf16.f32"),
                           mma(I8, I32, "s32.s8.s8.s32"), mma(U8, I32, "s32.u8.u8.s32")}};
}

std::string to_string(const Gpu& gpu) {
  return fmt::format("{} with {} threads, {} shared bytes, {} buffers and {} trips", gpu.name,
                     gpu.most_threads, gpu.shared_bytes, gpu.most_buffers, gpu.most_trips);
}

}  // namespace intarsia::machine
