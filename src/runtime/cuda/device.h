#pragma once

#include <memory>

#include "runtime/device.h"
#include "runtime/program.h"

/// Runs programs on NVIDIA's GPUs, in their primary contexts. The first use opens the driver (libcuda.so.1,
/// or the file that INTARSIA_CUDA_DRIVER names), and throws Unsupported if it or a GPU is missing.
namespace intarsia::runtime {

/// The compute capability of a GPU: 90 for 9.0.
int cuda_capability(int device);

/// Needs no driver until the first call. Each kernel of `program` is a cubin with an entry like this:
///
///   extern "C" __global__ void kernel(const float* x, float scale, float* y, int rows)
///
/// It takes a pointer for each buffer of the launch, or the value of a Number, and then the sizes. Its grid
/// and blocks have one dimension, and its shared memory is dynamic. Each pointer is aligned to 16 bytes, and
/// what a kernel writes overlaps no other tensor unless the caller passed the very same memory for both.
///
/// A call with a stream never waits, and after the first on its GPU may be captured in a CUDA graph. A call
/// without one runs on GPU 0.
std::unique_ptr<Device> open_cuda(const Program& program);

}  // namespace intarsia::runtime
