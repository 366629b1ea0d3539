#include "runtime/cuda/device.h"

#include <array>
#include <map>
#include <memory_resource>
#include <mutex>
#include <vector>

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/staging.h"
#include "runtime/operands.h"

namespace intarsia::runtime {
namespace cuda {
namespace {

/// A program on one GPU.
struct Loaded {
  Context context;
  std::vector<Function> functions;  ///< For each launch.
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(const Program& program) : program_(program), operands_(program) {}

  void run(const DeviceCall& call) const override {
    operands_.check_counts(call);
    const Stream stream = call.stream.value_or(Stream{.device = 0, .handle = kThreadStream});
    const Loaded& loaded = load(stream.device);
    const CurrentContext context(loaded.context);
    enqueue(loaded, call, stream.handle);
    // This also lets the driver take back the staged memory.
    if (!call.stream) require(driver().synchronize(stream.handle), "copy a result");
  }

 private:
  const Loaded& load(int device) const {
    const std::scoped_lock lock(mutex_);
    if (const auto found = loaded_.find(device); found != loaded_.end()) return found->second;
    Loaded loaded = {.context = primary_context(device)};
    const CurrentContext context(loaded.context);
    for (const Launch& launch : program_.launches) {
      loaded.functions.push_back(load_kernel(device, program_.kernels[launch.kernel], launch.shared_bytes));
    }
    return loaded_.emplace(device, std::move(loaded)).first->second;
  }

  void enqueue(const Loaded& loaded, const DeviceCall& call, StreamHandle stream) const {
    std::array<std::byte, 2048> stack;  // Keeps all but the largest calls off the heap.
    std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
    Staging staging(operands_, call, stream, &memory);
    staging.prepare();
    for (size_t i = 0; i < program_.launches.size(); ++i) {
      const Launch& launch = program_.launches[i];
      const int64_t blocks = call.registers[launch.blocks];
      if (blocks <= 0) continue;
      std::pmr::vector<uint64_t> values = parameters(launch, call, staging, &memory);
      std::pmr::vector<void*> pointers(values.size(), &memory);
      for (size_t j = 0; j < values.size(); ++j) pointers[j] = &values[j];
      require(driver().launch(loaded.functions[i], blocks, 1, 1, launch.threads, 1, 1, launch.shared_bytes,
                              stream, pointers.data(), nullptr),
              "launch a kernel");
    }
    // A kernel that fails leaves the host's tensors as they were.
    if (!call.stream) require(driver().synchronize(stream), "run a kernel");
    staging.finish();
  }

  /// The driver reads as many bytes of each as the kernel declares, and the low ones come first.
  std::pmr::vector<uint64_t> parameters(const Launch& launch, const DeviceCall& call, const Staging& staging,
                                        std::pmr::memory_resource* memory) const {
    std::pmr::vector<uint64_t> values(memory);
    values.reserve(launch.buffers.size() + launch.sizes.size());
    for (const Argument& buffer : launch.buffers)
      values.push_back(staging.parameter(operands_.position(buffer)));
    for (const Register size : launch.sizes) values.push_back(call.registers[size]);
    return values;
  }

  const Program& program_;
  Operands operands_;
  mutable std::mutex mutex_;
  mutable std::map<int, Loaded> loaded_;  ///< By GPU.
};

}  // namespace
}  // namespace cuda

int cuda_capability(int device) {
  return 10 * cuda::attribute_of(device, cuda::DeviceAttribute::CapabilityMajor) +
         cuda::attribute_of(device, cuda::DeviceAttribute::CapabilityMinor);
}

std::unique_ptr<Device> open_cuda(const Program& program) {
  return std::make_unique<cuda::CudaDevice>(program);
}

}  // namespace intarsia::runtime
