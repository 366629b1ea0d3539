#include "stand_ins/cuda_driver.h"

#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <string_view>

namespace intarsia::stand_in {
namespace {

// The numbers in this file are those of cuda.h, and owe nothing to the runtime's declarations.
constexpr int kInvalidValue = 1;
constexpr int kInvalidContext = 201;
constexpr int kInvalidHandle = 400;

/// A context is the address of its GPU's number.
constexpr std::array kGpus = {0, 1};

struct Module {
  int gpu;
  KernelBody body;
  int most_shared_bytes = 48 * 1024;
};

std::mutex mutex;

/// Records a call, and unless it is to fail, runs `body` if `is_valid`.
int call(const char* name, bool is_valid, const auto& body) {
  const std::scoped_lock lock(mutex);
  record().calls.emplace_back(name);
  if (record().failures.contains(name)) return record().failures[name];
  if (!is_valid) return kInvalidValue;
  body();
  return 0;
}

int enqueue(const char* name, uintptr_t stream, bool is_valid, const auto& body) {
  if (context_stack().empty()) return kInvalidContext;
  return call(name, is_valid, [&] {
    record().streams.push_back(stream);
    body();
  });
}

}  // namespace

Record& record() {
  static Record record;
  return record;
}

std::vector<int>& context_stack() {
  thread_local std::vector<int> stack;
  return stack;
}

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned flags) {
  return call(__func__, flags == 0, [] {});
}

int cuGetErrorString(int error, const char** text) {
  *text = error == 2 ? "out of memory" : error == 700 ? "an illegal memory access was encountered" : nullptr;
  return *text ? 0 : kInvalidValue;
}

int cuDeviceGetCount(int* count) {
  return call(__func__, true, [&] { *count = kGpus.size(); });
}

int cuDeviceGet(int* device, int ordinal) {
  return call(__func__, ordinal < kGpus.size(), [&] { *device = ordinal; });
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const std::map<int, int> values = {
      {75, device == 0 ? 9 : 8}, {76, device == 0 ? 0 : 6}, {97, kMostSharedBytes}};
  return call(__func__, values.contains(attribute), [&] { *value = values.at(attribute); });
}

int cuDevicePrimaryCtxRetain(const int** context, int device) {
  return call(__func__, true, [&] { *context = &kGpus.at(device); });
}

int cuCtxGetCurrent(const int** context) {
  return call(__func__, true,
              [&] { *context = context_stack().empty() ? nullptr : &kGpus[context_stack().back()]; });
}

int cuCtxPushCurrent_v2(const int* context) {
  return call(__func__, true, [&] { context_stack().push_back(*context); });
}

int cuCtxPopCurrent_v2(const int**) {
  return call(__func__, !context_stack().empty(), [] { context_stack().pop_back(); });
}

int cuModuleLoadData(Module** module, const KernelBody* image) {
  static std::deque<Module> modules;
  if (context_stack().empty()) return kInvalidContext;
  return call(__func__, true, [&] {
    modules.push_back({context_stack().back(), *image});
    *module = &modules.back();
  });
}

int cuModuleGetFunction(Module** function, Module* module, const char* name) {
  return call(__func__, std::string_view(name) == "kernel", [&] { *function = module; });
}

int cuFuncSetAttribute(Module* function, int attribute, int value) {
  return call(__func__, attribute == 8 && value <= kMostSharedBytes,
              [&] { function->most_shared_bytes = value; });
}

int cuMemAllocAsync(void** memory, size_t bytes, uintptr_t stream) {
  return enqueue(__func__, stream, bytes > 0, [&] {
    *memory = std::memset(std::malloc(bytes), 0x7f, bytes);
    ++record().allocations;
  });
}

int cuMemFreeAsync(void* memory, uintptr_t stream) {
  return enqueue(__func__, stream, true, [&] {
    std::free(memory);
    --record().allocations;
  });
}

int cuMemcpyAsync(void* to, const void* from, size_t bytes, uintptr_t stream) {
  return enqueue(__func__, stream, true, [&] { std::memcpy(to, from, bytes); });
}

int cuMemsetD8Async(void* memory, unsigned char value, size_t bytes, uintptr_t stream) {
  return enqueue(__func__, stream, true, [&] { std::memset(memory, value, bytes); });
}

int cuLaunchKernel(Module* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, uintptr_t stream,
                   void** parameters, void** extra) {
  if (!context_stack().empty() && function->gpu != context_stack().back()) return kInvalidHandle;
  const bool is_valid = grid_x > 0 && block_x > 0 && grid_y * grid_z * block_y * block_z == 1 && !extra &&
                        shared_bytes <= function->most_shared_bytes;
  return enqueue(__func__, stream, is_valid,
                 [&] { function->body({grid_x, block_x, shared_bytes}, parameters); });
}

int cuStreamSynchronize(uintptr_t stream) {
  return enqueue(__func__, stream, true, [] {});
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace intarsia::stand_in
