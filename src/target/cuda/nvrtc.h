#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

/// NVIDIA's run-time compiler, which needs no GPU. The first use opens it, and throws Unsupported if it is
/// missing.
namespace intarsia::target {

/// Compiles C++17 that includes no header to a cubin for an architecture such as "sm_90a". Arithmetic rounds
/// as written and keeps denormals. An error in `source` is an InternalError with the compiler's log.
std::vector<std::byte> compile_cuda(const std::string& source, std::string_view architecture);

/// NVRTC's version, such as "13.0".
std::string cuda_version();

/// Says where NVRTC is, before the first use. INTARSIA_NVRTC_LIBRARY overrides it.
void set_nvrtc_library(const std::filesystem::path& path);

}  // namespace intarsia::target
