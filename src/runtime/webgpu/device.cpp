#include "runtime/webgpu/device.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "runtime/operands.h"
#include "runtime/webgpu/gpu.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace intarsia::runtime {
namespace webgpu {
namespace {

/// The blocks that every adapter allows in one dimension of a grid.
constexpr int64_t kWidestGrid = 65'535;

constexpr int64_t kBindingAlignment = 256;

/// Room for a whole number of `vec4`s, and at least one.
int64_t padded(size_t bytes) { return round_up(std::max<int64_t>(bytes, 1), 16); }

struct Pipeline {
  Owned<WGPUBindGroupLayout> layout;
  Owned<WGPUComputePipeline> kernel;
};

/// The device's memory for calls of one set of sizes.
struct Frame {
  std::vector<int64_t> registers;
  std::vector<Owned<WGPUBuffer>> storage;    ///< For each operand.
  std::vector<Owned<WGPUBuffer>> readbacks;  ///< For each operand, and null if there is nothing to read.
  std::vector<Owned<WGPUBindGroup>> groups;  ///< For each launch.
  /// A word for each launch, at the alignment that bindings need. Null if none has faults.
  Owned<WGPUBuffer> faults{nullptr, nullptr}, faults_readback{nullptr, nullptr};
};

void check_limits(const Launch& launch) {
  const WebGpuLimits limits = webgpu_limits();
  const auto check_limit = [&](int64_t needed, int64_t most, std::string_view what) {
    check<Unsupported>(needed <= most, "a kernel needs {} {}, and {} allows {}", needed, what, limits.adapter,
                       most);
  };
  check_limit(launch.threads, limits.most_threads, "threads");
  check_limit(launch.shared_bytes, limits.shared_bytes, "bytes of shared memory");
  check_limit(std::ssize(launch.buffers), limits.most_buffers, "buffers");
}

Owned<WGPUShaderModule> compile(Gpu& gpu, const Kernel& kernel) {
  WGPUShaderSourceWGSL source = {
      .chain = {.sType = WGPUSType_ShaderSourceWGSL},
      .code = {reinterpret_cast<const char*>(kernel.code.data()), kernel.code.size()}};
  const WGPUShaderModuleDescriptor descriptor = {.nextInChain = &source.chain};
  Owned<WGPUShaderModule> shader(api().wgpuDeviceCreateShaderModule(gpu.device(), &descriptor),
                                 api().wgpuShaderModuleRelease);
  gpu.throw_errors();
  return shader;
}

void dispatch(WGPUComputePassEncoder pass, const Pipeline& pipeline, WGPUBindGroup group, int64_t blocks) {
  if (blocks <= 0) return;
  const int64_t rows = ceil_div(blocks, kWidestGrid);
  api().wgpuComputePassEncoderSetPipeline(pass, pipeline.kernel.get());
  api().wgpuComputePassEncoderSetBindGroup(pass, 0, group, 0, nullptr);
  api().wgpuComputePassEncoderDispatchWorkgroups(pass, ceil_div(blocks, rows), rows, 1);
}

class WebGpuDevice final : public Device {
 public:
  explicit WebGpuDevice(const Program& program) : program_(program), operands_(program), gpu_(Gpu::get()) {
    std::ranges::for_each(program.launches, check_limits);
    const auto lock = gpu_.lock();
    for (const Launch& launch : program.launches) pipelines_.push_back(make_pipeline(launch));
  }

  void run(const DeviceCall& call) const override {
    check<InvalidInput>(!call.stream,
                        "the tensors are on a GPU, but WebGPU takes them from the host's memory");
    const auto lock = gpu_.lock();
    // A call that throws drops its frame, so none is kept with a buffer still mapped.
    Frame frame = take_frame(call);
    for (size_t i = 0; i < call.inputs.size(); ++i)
      gpu_.write(frame.storage[i].get(), call.inputs[i].bytes());
    gpu_.submit(encode(call, frame).get());
    if (frame.faults) raise_faults(frame);
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (frame.readbacks[i]) gpu_.read(frame.readbacks[i].get(), operands_.tensor(call, i).bytes());
    }
    last_frame_ = std::move(frame);
  }

 private:
  int64_t fault_bytes() const { return std::ssize(program_.launches) * kBindingAlignment; }

  void raise_faults(const Frame& frame) const {
    std::vector<uint32_t> words(fault_bytes() / sizeof(uint32_t));
    gpu_.read(frame.faults_readback.get(), std::as_writable_bytes(std::span(words)));
    for (const auto [position, launch] : std::views::enumerate(program_.launches)) {
      if (const uint32_t fault = words[position * kBindingAlignment / sizeof(uint32_t)]; fault > 0)
        throw InvalidInput(launch.faults.at(fault - 1));
    }
  }

  /// WebGPU could infer a layout, but would leave out the bindings that the shader does not use.
  Owned<WGPUBindGroupLayout> make_layout(const Launch& launch) const {
    std::vector<WGPUBindGroupLayoutEntry> entries;
    const auto add = [&](WGPUBufferBindingType type) {
      entries.push_back({.binding = static_cast<uint32_t>(entries.size()),
                         .visibility = WGPUShaderStage_Compute,
                         .buffer = {.type = type}});
    };
    for (const Argument& argument : launch.buffers) {
      add(operands_.is_written(operands_.position(argument)) ? WGPUBufferBindingType_Storage
                                                             : WGPUBufferBindingType_ReadOnlyStorage);
    }
    add(WGPUBufferBindingType_Uniform);
    if (!launch.faults.empty()) add(WGPUBufferBindingType_Storage);
    const WGPUBindGroupLayoutDescriptor descriptor = {.entryCount = entries.size(),
                                                      .entries = entries.data()};
    return {api().wgpuDeviceCreateBindGroupLayout(gpu_.device(), &descriptor),
            api().wgpuBindGroupLayoutRelease};
  }

  Pipeline make_pipeline(const Launch& launch) const {
    const Owned<WGPUShaderModule> shader = compile(gpu_, program_.kernels[launch.kernel]);
    Owned<WGPUBindGroupLayout> group_layout = make_layout(launch);
    WGPUBindGroupLayout only_group = group_layout.get();
    const WGPUPipelineLayoutDescriptor groups = {.bindGroupLayoutCount = 1, .bindGroupLayouts = &only_group};
    const Owned<WGPUPipelineLayout> layout(api().wgpuDeviceCreatePipelineLayout(gpu_.device(), &groups),
                                           api().wgpuPipelineLayoutRelease);
    const WGPUComputePipelineDescriptor descriptor = {
        .layout = layout.get(), .compute = {.module = shader.get(), .entryPoint = view_of("main")}};
    Owned<WGPUComputePipeline> kernel(api().wgpuDeviceCreateComputePipeline(gpu_.device(), &descriptor),
                                      api().wgpuComputePipelineRelease);
    gpu_.throw_errors();
    return {std::move(group_layout), std::move(kernel)};
  }

  /// The frame of the last call if the sizes are the same, and otherwise a new one in its place.
  Frame take_frame(const DeviceCall& call) const {
    if (auto last = std::exchange(last_frame_, std::nullopt);
        last && std::ranges::equal(last->registers, call.registers)) {
      return std::move(*last);
    }
    operands_.check_counts(call);
    Frame frame = {.registers = {call.registers.begin(), call.registers.end()}};
    for (size_t i = 0; i < operands_.size(); ++i) add_buffers(frame, i, operands_.tensor(call, i));
    if (!std::ranges::all_of(program_.launches, [](const Launch& launch) { return launch.faults.empty(); })) {
      frame.faults = gpu_.make_buffer(fault_bytes(), WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc);
      frame.faults_readback =
          gpu_.make_buffer(fault_bytes(), WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    }
    for (size_t i = 0; i < pipelines_.size(); ++i) frame.groups.push_back(make_group(frame, i));
    return frame;
  }

  void add_buffers(Frame& frame, size_t operand, const Tensor& tensor) const {
    const int64_t bytes = padded(tensor.bytes().size());
    const uint64_t most = std::min(gpu_.limits().maxStorageBufferBindingSize, gpu_.limits().maxBufferSize);
    if (bytes > most) {
      fail<Unsupported>("{} takes {} bytes, and {} allows {} in a storage binding",
                        operands_.describe(operand), bytes, gpu_.name(), most);
    }
    frame.storage.push_back(
        gpu_.make_buffer(bytes, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst));
    frame.readbacks.push_back(operands_.is_written(operand) && tensor.size() > 0
                                  ? gpu_.make_buffer(bytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst)
                                  : Owned<WGPUBuffer>(nullptr, nullptr));
  }

  Owned<WGPUBuffer> make_sizes(const Launch& launch, std::span<const int64_t> registers) const {
    std::vector<int32_t> sizes;
    for (const Register size : launch.sizes) sizes.push_back(registers[size]);
    sizes.push_back(registers[launch.blocks]);
    const std::span bytes = std::as_bytes(std::span(sizes));
    Owned<WGPUBuffer> buffer =
        gpu_.make_buffer(padded(bytes.size()), WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
    gpu_.write(buffer.get(), bytes);
    return buffer;
  }

  Owned<WGPUBindGroup> make_group(const Frame& frame, size_t position) const {
    const Launch& launch = program_.launches[position];
    std::vector<WGPUBindGroupEntry> entries;
    const auto add = [&](const Owned<WGPUBuffer>& buffer) {
      entries.push_back({.binding = static_cast<uint32_t>(entries.size()),
                         .buffer = buffer.get(),
                         .size = WGPU_WHOLE_SIZE});
    };
    for (const Argument& argument : launch.buffers) add(frame.storage[operands_.position(argument)]);
    const Owned<WGPUBuffer> sizes = make_sizes(launch, frame.registers);  // The group keeps it alive.
    add(sizes);
    if (!launch.faults.empty()) {
      add(frame.faults);
      entries.back().offset = position * kBindingAlignment;
    }
    const WGPUBindGroupDescriptor descriptor = {
        .layout = pipelines_[position].layout.get(), .entryCount = entries.size(), .entries = entries.data()};
    Owned<WGPUBindGroup> group(api().wgpuDeviceCreateBindGroup(gpu_.device(), &descriptor),
                               api().wgpuBindGroupRelease);
    gpu_.throw_errors();
    return group;
  }

  /// Clears the Zeroed outputs, runs the launches, and copies what they wrote to where the host can read it.
  Owned<WGPUCommandEncoder> encode(const DeviceCall& call, const Frame& frame) const {
    Owned<WGPUCommandEncoder> encoder(api().wgpuDeviceCreateCommandEncoder(gpu_.device(), nullptr),
                                      api().wgpuCommandEncoderRelease);
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (operands_.port(i).use != Use::Zeroed) continue;
      api().wgpuCommandEncoderClearBuffer(encoder.get(), frame.storage[i].get(), 0, WGPU_WHOLE_SIZE);
    }
    const Owned<WGPUComputePassEncoder> pass(api().wgpuCommandEncoderBeginComputePass(encoder.get(), nullptr),
                                             api().wgpuComputePassEncoderRelease);
    for (size_t i = 0; i < pipelines_.size(); ++i) {
      dispatch(pass.get(), pipelines_[i], frame.groups[i].get(), call.registers[program_.launches[i].blocks]);
    }
    api().wgpuComputePassEncoderEnd(pass.get());
    if (frame.faults)
      api().wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), frame.faults.get(), 0,
                                                 frame.faults_readback.get(), 0, fault_bytes());
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (!frame.readbacks[i]) continue;
      api().wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), frame.storage[i].get(), 0,
                                                 frame.readbacks[i].get(), 0,
                                                 padded(operands_.tensor(call, i).bytes().size()));
    }
    return encoder;
  }

  const Program& program_;
  Operands operands_;
  Gpu& gpu_;
  std::vector<Pipeline> pipelines_;          ///< For each launch.
  mutable std::optional<Frame> last_frame_;  ///< Under the GPU's lock.
};

}  // namespace
}  // namespace webgpu

WebGpuLimits webgpu_limits() {
  const webgpu::Gpu& gpu = webgpu::Gpu::get();
  const WGPULimits& limits = gpu.limits();
  return {.most_threads = std::min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
          .shared_bytes = limits.maxComputeWorkgroupStorageSize,
          .most_buffers = limits.maxStorageBuffersPerShaderStage,
          .adapter = gpu.name(),
          .most_trips = gpu.name().contains("llvmpipe") ? 65'535 : 0};
}

std::unique_ptr<Device> open_webgpu(const Program& program) {
  return std::make_unique<webgpu::WebGpuDevice>(program);
}

}  // namespace intarsia::runtime
