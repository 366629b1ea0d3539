#include "runtime/webgpu/gpu.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "support/arithmetic.h"
#include "support/error.h"

namespace intarsia::runtime::webgpu {
namespace {

/// Copies and mappings come in multiples of this.
constexpr size_t kWordBytes = 4;

/// What a request gave. wgpu-native answers before the request returns.
template <class Handle>
struct Answer {
  Handle handle = nullptr;
  std::string message;

  template <class Status>
  static void receive(Status, Handle handle, WGPUStringView message, void* answer, void*) {
    *static_cast<Answer*>(answer) = {handle, text_of(message)};
  }
};

/// Mesa prints to stderr on a machine with no display or no GPU, and listens only to the environment.
void quieten_mesa() {
  setenv("MESA_VK_IGNORE_CONFORMANCE_WARNING", "true", /*replace=*/0);
  // This turns off a layer that looks for the display's GPU, unless the user steers it.
  if (!std::getenv("XDG_RUNTIME_DIR") && !std::getenv("MESA_VK_DEVICE_SELECT")) {
    setenv("NODEVICE_SELECT", "1", /*replace=*/0);
  }
}

/// A discrete GPU if there is one, then an integrated one, and last a software renderer.
Owned<WGPUAdapter> best_adapter() {
  // OpenGL is left out: its limits are low, and probing for it is slow and noisy.
  WGPUInstanceExtras extras = {.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                               .backends = WGPUInstanceBackend_Primary};
  const WGPUInstanceDescriptor descriptor = {.nextInChain = &extras.chain};
  const Api& functions = api();
  quieten_mesa();
  const Owned<WGPUInstance> instance(functions.wgpuCreateInstance(&descriptor),
                                     functions.wgpuInstanceRelease);

  const WGPURequestAdapterOptions options = {.powerPreference = WGPUPowerPreference_HighPerformance};
  Answer<WGPUAdapter> answer;
  functions.wgpuInstanceRequestAdapter(instance.get(), &options,
                                       {.mode = WGPUCallbackMode_AllowSpontaneous,
                                        .callback = Answer<WGPUAdapter>::receive,
                                        .userdata1 = &answer});
  check<Unsupported>(
      answer.handle != nullptr,
      "WebGPU found no adapter; install your GPU's Vulkan driver, or Mesa's lavapipe to run without "
      "one (on Debian, mesa-vulkan-drivers)");
  return {answer.handle, functions.wgpuAdapterRelease};
}

std::string name_of(WGPUAdapter adapter) {
  WGPUAdapterInfo info = {.adapterType = WGPUAdapterType_Unknown};
  api().wgpuAdapterGetInfo(adapter, &info);
  std::string name = text_of(info.device);
  api().wgpuAdapterInfoFreeMembers(info);
  return name;
}

}  // namespace

Gpu& Gpu::get() {
  // Never destroyed: at exit, the driver may be gone before it and programs after it.
  static Gpu& gpu = *new Gpu;
  return gpu;
}

Gpu::Gpu() : process_(getpid()) {
  const Owned<WGPUAdapter> adapter = best_adapter();
  name_ = name_of(adapter.get());
  api().wgpuAdapterGetLimits(adapter.get(), &limits_);
  request_device(adapter.get());
  queue_ = api().wgpuDeviceGetQueue(device_);
}

void Gpu::request_device(WGPUAdapter adapter) {
  const auto on_loss = [](const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView message, void* gpu, void*) {
    static_cast<Gpu*>(gpu)->loss_ = text_of(message);
  };
  const auto on_error = [](const WGPUDevice*, WGPUErrorType type, WGPUStringView message, void* gpu, void*) {
    std::optional<Report>& error = static_cast<Gpu*>(gpu)->error_;
    if (!error) error = {type, text_of(message)};
  };
  const WGPUDeviceDescriptor descriptor = {
      .requiredLimits = &limits_,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                 .callback = on_loss,
                                 .userdata1 = this},
      .uncapturedErrorCallbackInfo = {.callback = on_error, .userdata1 = this}};
  Answer<WGPUDevice> answer;
  api().wgpuAdapterRequestDevice(adapter, &descriptor,
                                 {.mode = WGPUCallbackMode_AllowSpontaneous,
                                  .callback = Answer<WGPUDevice>::receive,
                                  .userdata1 = &answer});
  check<Unsupported>(answer.handle != nullptr, "WebGPU could not open {}: {}", name_, answer.message);
  device_ = answer.handle;
}

std::unique_lock<std::mutex> Gpu::lock() {
  // The driver's threads are not in the child, which would wait for them for ever.
  check<Unsupported>(getpid() == process_, "WebGPU cannot be used after a fork; start a fresh process");
  return std::unique_lock(mutex_);
}

void Gpu::throw_errors() {
  const std::optional<Report> error = std::exchange(error_, std::nullopt);
  // wgpu-native files most losses and failed allocations under validation, so the text must tell.
  const auto says = [&](const char* text) { return error && error->message.contains(text); };
  if (says("device is lost")) loss_ = error->message;
  if (loss_) fail<Unsupported>("the WebGPU device {} was lost: {}", name_, *loss_);
  if (!error) return;
  if (error->type == WGPUErrorType_OutOfMemory || says("Not enough memory")) {
    fail<Unsupported>("{} is out of memory: {}", name_, error->message);
  }
  fail("WebGPU reports: {}", error->message);
}

Owned<WGPUBuffer> Gpu::make_buffer(int64_t bytes, WGPUBufferUsage usage) {
  const WGPUBufferDescriptor descriptor = {.usage = usage, .size = static_cast<uint64_t>(bytes)};
  Owned<WGPUBuffer> buffer(api().wgpuDeviceCreateBuffer(device_, &descriptor), api().wgpuBufferRelease);
  throw_errors();
  return buffer;
}

void Gpu::write(WGPUBuffer buffer, std::span<const std::byte> bytes) {
  const size_t whole = bytes.size() / kWordBytes * kWordBytes;
  if (whole > 0) api().wgpuQueueWriteBuffer(queue_, buffer, 0, bytes.data(), whole);
  if (whole < bytes.size()) {
    std::array<std::byte, kWordBytes> last = {};
    std::ranges::copy(bytes.subspan(whole), last.begin());
    api().wgpuQueueWriteBuffer(queue_, buffer, whole, last.data(), last.size());
  }
  throw_errors();
}

void Gpu::submit(WGPUCommandEncoder encoder) {
  WGPUCommandBuffer commands = api().wgpuCommandEncoderFinish(encoder, nullptr);
  const Owned<WGPUCommandBuffer> owner(commands, api().wgpuCommandBufferRelease);
  throw_errors();  // wgpu-native aborts the process if it is given invalid commands.
  api().wgpuQueueSubmit(queue_, 1, &commands);
  throw_errors();
}

void Gpu::read(WGPUBuffer buffer, std::span<std::byte> bytes) {
  struct Mapping {
    std::optional<WGPUMapAsyncStatus> status;
    std::string message;
  } mapping;
  const auto on_mapped = [](WGPUMapAsyncStatus status, WGPUStringView message, void* result, void*) {
    *static_cast<Mapping*>(result) = {status, text_of(message)};
  };
  const size_t size = round_up(bytes.size(), kWordBytes);
  api().wgpuBufferMapAsync(
      buffer, WGPUMapMode_Read, 0, size,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_mapped, .userdata1 = &mapping});
  while (!mapping.status) api().wgpuDevicePoll(device_, /*wait=*/true, nullptr);
  throw_errors();
  check<Unsupported>(mapping.status == WGPUMapAsyncStatus_Success, "a result could not be read from {}: {}",
                     name_, mapping.message);
  const void* mapped = api().wgpuBufferGetConstMappedRange(buffer, 0, size);
  std::copy_n(static_cast<const std::byte*>(mapped), bytes.size(), bytes.begin());
  api().wgpuBufferUnmap(buffer);
}

}  // namespace intarsia::runtime::webgpu
