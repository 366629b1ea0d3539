#include "machine/cpu.h"

#include <unistd.h>

#include <algorithm>

#include "support/text.h"

namespace intarsia::machine {
namespace {

/// VNNI's `vpdpbusd`.
constexpr Dot kFourBytes{ElementType::U8, ElementType::I8};
/// `vpmaddubsw`, `vpmaddwd` by ones, and `vpaddd`.
constexpr Dot kFourSmallBytes{ElementType::U8, ElementType::I8, 3, 64};
/// `vpmaddwd` and `vpaddd`.
constexpr Dot kTwoHalves{ElementType::I16, ElementType::I16, 2};

Cpu with_vnni(Cpu cpu, std::string feature) {
  cpu.name += "-vnni";
  cpu.features.push_back(std::move(feature));
  cpu.dots = {kFourBytes};
  return cpu;
}

/// Best first.
std::vector<Cpu> known_cpus() {
  const Cpu avx2{.name = "cpu:avx2",
                 .triple = "x86_64-unknown-linux-gnu",
                 .features = {"avx2", "fma", "f16c", "bmi2"},
                 .vector_bytes = 32,
                 .vector_registers = 16,
                 .narrowest_mask = 4,
                 .has_mask_registers = false,
                 .dots = {kFourSmallBytes, kTwoHalves}};
  const Cpu avx512{.name = "cpu:avx512",
                   .triple = avx2.triple,
                   .features = {"avx2", "fma", "f16c", "bmi2", "avx512f", "avx512bw", "avx512dq", "avx512vl"},
                   .vector_bytes = 64,
                   .vector_registers = 32,
                   .narrowest_mask = 1,
                   .has_mask_registers = true,
                   .dots = {kFourSmallBytes, kTwoHalves}};
  return {with_vnni(avx512, "avx512vnni"), avx512, with_vnni(avx2, "avxvnni"), avx2};
}

}  // namespace

Cpu find_cpu(std::string_view target, bool (*host_has_feature)(std::string_view)) {
  const std::vector<Cpu> cpus = known_cpus();
  for (Cpu cpu : cpus) {
    if (cpu.name == target) return cpu;
    if (target != "cpu" || !std::ranges::all_of(cpu.features, host_has_feature)) continue;
    if (const int64_t l2_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); l2_bytes > 0) cpu.l2_bytes = l2_bytes;
    return cpu;
  }
  check<Unsupported>(target != "cpu", "this processor lacks AVX2 and FMA, which the CPU target needs");
  fail<Unsupported>("there is no target {}; the targets are cpu, {}", quote(target),
                    join(cpus, ", ", [](const Cpu& cpu) { return cpu.name; }));
}

std::string to_string(const Cpu& cpu) {
  return fmt::format("{} with {} bytes of L2", cpu.name, cpu.l2_bytes);
}

}  // namespace intarsia::machine
