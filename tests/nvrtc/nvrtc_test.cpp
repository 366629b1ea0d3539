#include "target/cuda/nvrtc.h"

#include "devices/programs.h"

namespace intarsia::target {
namespace {

using namespace runtime::fixtures;

std::vector<std::byte> compile_store(const std::string& value, std::string_view architecture = "sm_90a") {
  return compile_cuda("extern \"C\" __global__ void kernel(float* x) { x[0] = " + value + "; }",
                      architecture);
}

TEST(Nvrtc, GivesACubinForEachArchitecture) {
  const std::vector<std::byte> cubin = compile_store("x[1]", "sm_80");
  EXPECT_THAT(std::string(reinterpret_cast<const char*>(cubin.data()), cubin.size()),
              testing::StartsWith("\177ELF"));
  EXPECT_EQ(cubin, compile_store("x[1]", "sm_80"));
  EXPECT_NE(cubin, compile_store("x[1]", "sm_90a"));
}

TEST(Nvrtc, RoundsAsWritten) {
  EXPECT_EQ(compile_store("x[1] * x[2] + x[3]"), compile_store("__fadd_rn(__fmul_rn(x[1], x[2]), x[3])"));
  EXPECT_NE(compile_store("x[1] * x[2] + x[3]"), compile_store("__fmaf_rn(x[1], x[2], x[3])"));
}

TEST(Nvrtc, ReportsAnErrorWithTheLog) {
  EXPECT_THAT([] { compile_store("misspelt"); }, refuses_with<InternalError>("\"misspelt\" is undefined"));
}

TEST(Nvrtc, RefusesAnArchitectureWithNoMachineCode) {
  EXPECT_THAT([] { compile_store("0", "sm_11"); }, refuses_with<Unsupported>("cannot compile for sm_11"));
  EXPECT_THAT([] { compile_store("0", "compute_80"); }, refuses_with<Unsupported>("virtual"));
}

TEST(Nvrtc, HasAVersion) { EXPECT_THAT(cuda_version(), testing::MatchesRegex("[0-9]+\\.[0-9]+")); }

using NvrtcStart = FreshProcess;

TEST_F(NvrtcStart, PrefersTheVariableToTheChosenFileAndSaysWhatToInstall) {
  const auto start = [] {
    set_nvrtc_library("chosen.so");
    cuda_version();
  };
  EXPECT_EXIT(exit_with_refusal("INTARSIA_NVRTC_LIBRARY", "", start), testing::ExitedWithCode(0),
              "NVRTC is not available .*chosen.so.*pip install");
  EXPECT_EXIT(exit_with_refusal("INTARSIA_NVRTC_LIBRARY", "named.so", start), testing::ExitedWithCode(0),
              "named.so");
}

}  // namespace
}  // namespace intarsia::target
