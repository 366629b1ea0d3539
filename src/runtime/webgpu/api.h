#pragma once

#include <wgpu.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "support/library.h"

namespace intarsia::runtime::webgpu {

/// The functions of wgpu-native that Intarsia calls, under their own names and with the header's types.
struct Api {
  Library library;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that it declares.
#define INTARSIA_FUNCTION(name) std::add_pointer_t<decltype(::name)> name = library.find(#name)
  INTARSIA_FUNCTION(wgpuAdapterGetInfo);
  INTARSIA_FUNCTION(wgpuAdapterGetLimits);
  INTARSIA_FUNCTION(wgpuAdapterInfoFreeMembers);
  INTARSIA_FUNCTION(wgpuAdapterRelease);
  INTARSIA_FUNCTION(wgpuAdapterRequestDevice);
  INTARSIA_FUNCTION(wgpuBindGroupLayoutRelease);
  INTARSIA_FUNCTION(wgpuBindGroupRelease);
  INTARSIA_FUNCTION(wgpuBufferGetConstMappedRange);
  INTARSIA_FUNCTION(wgpuBufferMapAsync);
  INTARSIA_FUNCTION(wgpuBufferRelease);
  INTARSIA_FUNCTION(wgpuBufferUnmap);
  INTARSIA_FUNCTION(wgpuCommandBufferRelease);
  INTARSIA_FUNCTION(wgpuCommandEncoderBeginComputePass);
  INTARSIA_FUNCTION(wgpuCommandEncoderClearBuffer);
  INTARSIA_FUNCTION(wgpuCommandEncoderCopyBufferToBuffer);
  INTARSIA_FUNCTION(wgpuCommandEncoderFinish);
  INTARSIA_FUNCTION(wgpuCommandEncoderRelease);
  INTARSIA_FUNCTION(wgpuComputePassEncoderDispatchWorkgroups);
  INTARSIA_FUNCTION(wgpuComputePassEncoderEnd);
  INTARSIA_FUNCTION(wgpuComputePassEncoderRelease);
  INTARSIA_FUNCTION(wgpuComputePassEncoderSetBindGroup);
  INTARSIA_FUNCTION(wgpuComputePassEncoderSetPipeline);
  INTARSIA_FUNCTION(wgpuComputePipelineRelease);
  INTARSIA_FUNCTION(wgpuCreateInstance);
  INTARSIA_FUNCTION(wgpuDeviceCreateBindGroup);
  INTARSIA_FUNCTION(wgpuDeviceCreateBindGroupLayout);
  INTARSIA_FUNCTION(wgpuDeviceCreateBuffer);
  INTARSIA_FUNCTION(wgpuDeviceCreateCommandEncoder);
  INTARSIA_FUNCTION(wgpuDeviceCreateComputePipeline);
  INTARSIA_FUNCTION(wgpuDeviceCreatePipelineLayout);
  INTARSIA_FUNCTION(wgpuDeviceCreateShaderModule);
  INTARSIA_FUNCTION(wgpuDeviceGetQueue);
  INTARSIA_FUNCTION(wgpuDevicePoll);
  INTARSIA_FUNCTION(wgpuInstanceRelease);
  INTARSIA_FUNCTION(wgpuInstanceRequestAdapter);
  INTARSIA_FUNCTION(wgpuPipelineLayoutRelease);
  INTARSIA_FUNCTION(wgpuQueueSubmit);
  INTARSIA_FUNCTION(wgpuQueueWriteBuffer);
  INTARSIA_FUNCTION(wgpuShaderModuleRelease);
#undef INTARSIA_FUNCTION
};

/// Opens the library on first use.
const Api& api();

/// Holds a WebGPU object, and the function that releases it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

inline WGPUStringView view_of(std::string_view text) { return {text.data(), text.size()}; }

inline std::string text_of(WGPUStringView view) {
  if (!view.data) return "";
  return view.length == WGPU_STRLEN ? std::string(view.data) : std::string(view.data, view.length);
}

}  // namespace intarsia::runtime::webgpu
