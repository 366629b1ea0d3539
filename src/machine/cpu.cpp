#include "machine/cpu.h"

#include <unistd.h>

#include <algorithm>

#include "support/text.h"

namespace intarsia::machine {
namespace {

/// Best first.
std::vector<Cpu> known_cpus() {
  const std::string x86 = "x86_64-unknown-linux-gnu";
  return {
      {"cpu:avx512",
       x86,
       {"avx2", "fma", "f16c", "bmi2", "avx512f", "avx512bw", "avx512dq", "avx512vl"},
       64,
       32,
       1,
       true},
      {"cpu:avx2", x86, {"avx2", "fma", "f16c", "bmi2"}, 32, 16, 4, false},
  };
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
