#include "runtime/processor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>
#endif

#include "support/error.h"

namespace intarsia::runtime {

#if defined(__x86_64__)

namespace {

enum CpuidRegister { Eax, Ebx, Ecx, Edx };

// The bits of XCR0 which say that the operating system saves a set of registers.
constexpr uint32_t kAvxState = 0x06;
constexpr uint32_t kAvx512State = 0xe6;

struct Feature {
  std::string_view name;
  uint32_t leaf, subleaf;
  CpuidRegister result;
  int bit;
  uint32_t state = 0;
};

constexpr Feature kSavesState = {"osxsave", 1, 0, Ecx, 27};
constexpr auto kFeatures = std::to_array<Feature>({
    {"sse", 1, 0, Edx, 25},
    {"sse2", 1, 0, Edx, 26},
    {"sse3", 1, 0, Ecx, 0},
    {"ssse3", 1, 0, Ecx, 9},
    {"sse4.1", 1, 0, Ecx, 19},
    {"sse4.2", 1, 0, Ecx, 20},
    {"movbe", 1, 0, Ecx, 22},
    {"popcnt", 1, 0, Ecx, 23},
    {"lzcnt", 0x80000001, 0, Ecx, 5},
    {"bmi", 7, 0, Ebx, 3},
    {"bmi2", 7, 0, Ebx, 8},
    {"avx", 1, 0, Ecx, 28, kAvxState},
    {"fma", 1, 0, Ecx, 12, kAvxState},
    {"f16c", 1, 0, Ecx, 29, kAvxState},
    {"avx2", 7, 0, Ebx, 5, kAvxState},
    {"avxvnni", 7, 1, Eax, 4, kAvxState},
    {"avx512f", 7, 0, Ebx, 16, kAvx512State},
    {"avx512dq", 7, 0, Ebx, 17, kAvx512State},
    {"avx512cd", 7, 0, Ebx, 28, kAvx512State},
    {"avx512bw", 7, 0, Ebx, 30, kAvx512State},
    {"avx512vl", 7, 0, Ebx, 31, kAvx512State},
    {"avx512vbmi", 7, 0, Ecx, 1, kAvx512State},
    {"avx512vbmi2", 7, 0, Ecx, 6, kAvx512State},
    {"avx512vnni", 7, 0, Ecx, 11, kAvx512State},
    {"avx512fp16", 7, 0, Edx, 23, kAvx512State},
    {"avx512bf16", 7, 1, Eax, 5, kAvx512State},
});

uint32_t saved_state() {
  uint32_t low = 0;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

bool is_supported(const Feature& feature) {
  std::array<unsigned, 4> results{};
  __get_cpuid_count(feature.leaf, feature.subleaf, &results[Eax], &results[Ebx], &results[Ecx],
                    &results[Edx]);
  if ((results[feature.result] >> feature.bit & 1) == 0) return false;
  return feature.state == 0 ||
         (is_supported(kSavesState) && (saved_state() & feature.state) == feature.state);
}

constexpr uint64_t kKernelMode = 0x9fc0;  // MXCSR: flush to zero, denormals are zero, exceptions masked.
uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(uint64_t mode) { _mm_setcsr(mode); }

}  // namespace

bool has_feature(std::string_view name) {
  const auto* feature = std::ranges::find(kFeatures, name, &Feature::name);
  return feature != kFeatures.end() && is_supported(*feature);
}

void pause_processor() { _mm_pause(); }

#elif defined(__aarch64__)

namespace {

constexpr uint64_t kKernelMode = uint64_t{1} << 24;  // FPCR: flush to zero.

uint64_t float_mode() {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

}  // namespace

bool has_feature(std::string_view name) { return name == "neon"; }

void pause_processor() { __asm__ volatile("yield"); }

#else
#error "Intarsia runs on x86-64 and AArch64"
#endif

void require_features(std::span<const std::string> features, std::string_view target) {
  std::vector<std::string_view> missing;
  for (const std::string& feature : features) {
    if (!has_feature(feature)) missing.emplace_back(feature);
  }
  check<Unsupported>(missing.empty(), "the program was compiled for {}, and this processor lacks {}", target,
                     fmt::join(missing, ", "));
}

KernelFloatMode::KernelFloatMode() : saved_(float_mode()) { set_float_mode(kKernelMode); }
KernelFloatMode::~KernelFloatMode() { set_float_mode(saved_); }

}  // namespace intarsia::runtime
