#include "runtime/cuda/driver.h"

#include <string>

#include "support/error.h"

namespace intarsia::runtime::cuda {
namespace {

std::string describe(const Driver& driver, Result result) {
  const char* text = nullptr;
  driver.error_text(result, &text);
  return fmt::format("{} (error {})", text ? text : "unknown", static_cast<int>(result));
}

Driver start_driver() {
  const LibrarySearch search({.name = "the CUDA driver",
                              .variable = "INTARSIA_CUDA_DRIVER",
                              .usual_places = {"libcuda.so.1"},
                              .advice = "install NVIDIA's driver"});
  Driver driver = {search.open()};
  if (const Result result = driver.init(0); result != Result::Success) {
    fail<Unsupported>("CUDA could not start: {}", describe(driver, result));
  }
  return driver;
}

}  // namespace

const Driver& driver() {
  static const Driver driver = start_driver();
  return driver;
}

void require(Result result, std::string_view action) {
  if (result == Result::Success) return;
  const std::string message = fmt::format("CUDA could not {}: {}", action, describe(driver(), result));
  switch (result) {
    case Result::InvalidImage:
    case Result::NoBinaryForGpu:
      fail<Unsupported>("{}; it may be for another GPU, or from an NVRTC that is newer than the driver",
                        message);
    case Result::OutOfMemory:
    case Result::LaunchOutOfResources:
      throw Unsupported(message);
    default:
      throw InternalError(message);
  }
}

}  // namespace intarsia::runtime::cuda
