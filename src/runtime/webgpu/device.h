#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "runtime/device.h"
#include "runtime/program.h"

/// Runs programs on WebGPU, through wgpu-native. The first use opens that library and the best adapter, and
/// throws Unsupported if either is missing. All programs of the process share them.
namespace intarsia::runtime {

/// What the adapter allows one launch.
struct WebGpuLimits {
  int64_t most_threads;
  int64_t shared_bytes;
  int64_t most_buffers;
  std::string adapter;  ///< Its name.
  /// If it is not 0, the adapter silently ends a thread's loops once they have made so many trips in all.
  int64_t most_trips = 0;
};

WebGpuLimits webgpu_limits();

/// Says where wgpu-native is, before the first use. INTARSIA_WEBGPU_LIBRARY overrides it.
void set_webgpu_library(const std::filesystem::path& path);

/// Compiles the kernels of `program`, each of which is WGSL like this:
///
///   @group(0) @binding(0) var<storage, read> x: array<f32>;
///   @group(0) @binding(1) var<storage, read_write> y: array<f32>;
///   @group(0) @binding(2) var<uniform> sizes: array<vec4<i32>, 1>;
///
///   @compute @workgroup_size(64)
///   fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
///     let block = id.y * grid.x + id.x;
///     if (block >= u32(sizes[0].y)) { return; }
///     ...
///   }
///
/// Binding i is buffer i of the launch: `read` for an input that is not Updated, and otherwise `read_write`.
/// It is padded to a multiple of 16 bytes and never empty. The last binding holds the launch's sizes and then
/// its number of blocks, which the grid may exceed. A shader need not use every binding.
///
/// A launch that has faults gets one more binding, a `u32`, in which the shader may leave the number of one.
std::unique_ptr<Device> open_webgpu(const Program& program);

}  // namespace intarsia::runtime
