#include "runtime/webgpu/api.h"

#include <cstdint>

#include "runtime/webgpu/device.h"
#include "support/error.h"

namespace intarsia::runtime {
namespace {

LibrarySearch& search() {
  static LibrarySearch search({.name = "wgpu-native",
                               .variable = "INTARSIA_WEBGPU_LIBRARY",
                               .usual_places = {"libwgpu_native.so"},
                               .advice = "install it with `pip install 'intarsia[webgpu]'`"});
  return search;
}

/// The structs of webgpu.h change between releases, so only the one that came with our header will do.
Library open_matching_library() {
  Library library = search().open();
  const decltype(&wgpuGetVersion) get_version = library.find("wgpuGetVersion");
  const uint32_t bytes = get_version();
  const std::string version =
      fmt::format("{}.{}.{}.{}", bytes >> 24, (bytes >> 16) & 0xff, (bytes >> 8) & 0xff, bytes & 0xff);
  if (version != INTARSIA_WGPU_VERSION) {
    library.refuse(fmt::format("is wgpu-native {}, and Intarsia needs {}", version, INTARSIA_WGPU_VERSION));
  }
  return library;
}

}  // namespace

const webgpu::Api& webgpu::api() {
  static const Api api = {open_matching_library()};
  return api;
}

void set_webgpu_library(const std::filesystem::path& path) { search().choose(path); }

}  // namespace intarsia::runtime
