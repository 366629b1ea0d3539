#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "runtime/webgpu/api.h"

namespace intarsia::runtime::webgpu {

/// The one WebGPU device of the process, opened with all that its adapter allows.
///
/// WebGPU reports errors on the side, and a call that fails returns an invalid object. So threads take turns
/// by `lock`, and each calls `throw_errors` before it relies on what it made.
class Gpu {
 public:
  /// Opens it on first use.
  static Gpu& get();

  WGPUDevice device() const { return device_; }
  const WGPULimits& limits() const { return limits_; }
  const std::string& name() const { return name_; }

  /// Everything below needs this lock.
  std::unique_lock<std::mutex> lock();

  /// Throws the first error since the last call. Once the device is lost, it always throws.
  void throw_errors();

  Owned<WGPUBuffer> make_buffer(int64_t bytes, WGPUBufferUsage usage);
  /// Takes effect before the next `submit`.
  void write(WGPUBuffer buffer, std::span<const std::byte> bytes);
  void submit(WGPUCommandEncoder encoder);
  /// Waits for the work that was submitted, and copies the start of a mappable buffer.
  void read(WGPUBuffer buffer, std::span<std::byte> bytes);

 private:
  struct Report {
    WGPUErrorType type;
    std::string message;
  };

  Gpu();
  void request_device(WGPUAdapter adapter);

  WGPULimits limits_ = {};
  std::string name_;
  WGPUDevice device_ = nullptr;
  WGPUQueue queue_ = nullptr;
  pid_t process_;
  std::mutex mutex_;
  std::optional<Report> error_;
  std::optional<std::string> loss_;
};

}  // namespace intarsia::runtime::webgpu
