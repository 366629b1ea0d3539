#include "target/cuda/nvrtc.h"

#include <array>
#include <memory>

#include "support/error.h"
#include "support/library.h"

namespace intarsia::target {
namespace {

using Unit = struct OpaqueUnit*;

enum class Result : int { Success = 0, InvalidOption = 5 };

/// The little of NVRTC that Intarsia uses. It is declared here so that building needs no toolkit.
struct Nvrtc {
  Library library;

  Result (*version)(int* major, int* minor) = library.find("nvrtcVersion");
  const char* (*error_text)(Result) = library.find("nvrtcGetErrorString");
  Result (*create)(Unit*, const char* source, const char* name, int header_count, const char* const* headers,
                   const char* const* header_names) = library.find("nvrtcCreateProgram");
  Result (*destroy)(Unit*) = library.find("nvrtcDestroyProgram");
  Result (*compile)(Unit, int option_count, const char* const* options) = library.find("nvrtcCompileProgram");
  Result (*log_size)(Unit, size_t* bytes) = library.find("nvrtcGetProgramLogSize");
  Result (*log)(Unit, char* text) = library.find("nvrtcGetProgramLog");
  Result (*cubin_size)(Unit, size_t* bytes) = library.find("nvrtcGetCUBINSize");
  Result (*cubin)(Unit, std::byte* code) = library.find("nvrtcGetCUBIN");
};

LibrarySearch& search() {
  static LibrarySearch search(
      {.name = "NVRTC",
       .variable = "INTARSIA_NVRTC_LIBRARY",
       .usual_places = {"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so.13",
                        "/usr/local/cuda/lib64/libnvrtc.so.12"},
       .advice = "install the CUDA toolkit or `pip install 'intarsia[cuda]'`"});
  return search;
}

const Nvrtc& nvrtc() {
  static const Nvrtc nvrtc = {search().open()};
  return nvrtc;
}

void require(Result result) {
  check(result == Result::Success, "NVRTC failed: {}", nvrtc().error_text(result));
}

std::string log_of(Unit unit) {
  size_t bytes = 0;
  require(nvrtc().log_size(unit, &bytes));
  std::vector<char> log(bytes + 1);
  require(nvrtc().log(unit, log.data()));
  return log.data();
}

}  // namespace

std::vector<std::byte> compile_cuda(const std::string& source, std::string_view architecture) {
  Unit unit = nullptr;
  require(nvrtc().create(&unit, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<Unit, decltype(Nvrtc::destroy)> owner(&unit, nvrtc().destroy);

  const std::string target = fmt::format("--gpu-architecture={}", architecture);
  const std::array options = {target.c_str(), "--std=c++17",     "--fmad=false",
                              "--ftz=false",  "--prec-div=true", "--prec-sqrt=true"};
  const Result result = nvrtc().compile(unit, options.size(), options.data());
  if (result == Result::InvalidOption) {
    fail<Unsupported>("NVRTC {} cannot compile for {}: {}", cuda_version(), architecture, log_of(unit));
  }
  if (result != Result::Success) fail("NVRTC failed: {}\n{}", nvrtc().error_text(result), log_of(unit));

  size_t bytes = 0;
  require(nvrtc().cubin_size(unit, &bytes));
  check<Unsupported>(bytes > 0, "{} is a virtual architecture, which has no machine code", architecture);
  std::vector<std::byte> cubin(bytes);
  require(nvrtc().cubin(unit, cubin.data()));
  return cubin;
}

std::string cuda_version() {
  int major = 0;
  int minor = 0;
  require(nvrtc().version(&major, &minor));
  return fmt::format("{}.{}", major, minor);
}

void set_nvrtc_library(const std::filesystem::path& path) { search().choose(path); }

}  // namespace intarsia::target
