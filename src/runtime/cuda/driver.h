#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "support/library.h"

/// The little of CUDA's driver API that Intarsia uses. It is declared here so that building needs no toolkit.
namespace intarsia::runtime::cuda {

using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using StreamHandle = uintptr_t;
/// In the one address space that the host and the GPUs share.
using Address = uint64_t;

enum class Result : int {
  Success = 0,
  OutOfMemory = 2,
  InvalidImage = 200,
  NoBinaryForGpu = 209,
  LaunchOutOfResources = 701,
};

enum class DeviceAttribute : int { CapabilityMajor = 75, CapabilityMinor = 76, MostSharedBytes = 97 };
enum class FunctionAttribute : int { MostDynamicSharedBytes = 8 };

/// Each host thread has its own stream under this handle.
constexpr StreamHandle kThreadStream = 2;

struct Driver {
  Library library;

  Result (*init)(unsigned flags) = library.find("cuInit");
  Result (*error_text)(Result, const char** text) = library.find("cuGetErrorString");

  Result (*device_count)(int* count) = library.find("cuDeviceGetCount");
  Result (*get_device)(int* device, int ordinal) = library.find("cuDeviceGet");
  Result (*device_attribute)(int* value, DeviceAttribute, int device) = library.find("cuDeviceGetAttribute");

  Result (*retain_primary_context)(Context*, int device) = library.find("cuDevicePrimaryCtxRetain");
  Result (*current_context)(Context*) = library.find("cuCtxGetCurrent");
  Result (*push_context)(Context) = library.find("cuCtxPushCurrent_v2");
  Result (*pop_context)(Context*) = library.find("cuCtxPopCurrent_v2");

  Result (*load_module)(Module*, const void* image) = library.find("cuModuleLoadData");
  Result (*get_function)(Function*, Module, const char* name) = library.find("cuModuleGetFunction");
  Result (*set_function_attribute)(Function, FunctionAttribute,
                                   int value) = library.find("cuFuncSetAttribute");

  Result (*allocate)(Address*, size_t bytes, StreamHandle) = library.find("cuMemAllocAsync");
  Result (*release)(Address, StreamHandle) = library.find("cuMemFreeAsync");
  Result (*copy)(Address to, Address from, size_t bytes, StreamHandle) = library.find("cuMemcpyAsync");
  Result (*fill)(Address, unsigned char value, size_t bytes, StreamHandle) = library.find("cuMemsetD8Async");
  Result (*launch)(Function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, StreamHandle, void** parameters,
                   void** extra) = library.find("cuLaunchKernel");
  Result (*synchronize)(StreamHandle) = library.find("cuStreamSynchronize");
};

/// Opens and starts the driver on first use.
const Driver& driver();

/// Unless `result` is success, throws an error that reads "CUDA could not `action`: ...". It is Unsupported
/// where the machine falls short, and otherwise an InternalError.
void require(Result result, std::string_view action);

}  // namespace intarsia::runtime::cuda
