#include "driver/simulated_device.h"

#include "support/error.h"

namespace intarsia::driver {

void SimulatedDevice::run(const runtime::DeviceCall& call) const {
  check<InvalidInput>(!call.stream,
                      "the tensors are on a GPU, but the simulator takes them from the host's memory");
  kernel::SimulationReport report;
  for (const runtime::Launch& launch : program_.launches) {
    const ir::Function& kernel = kernels_[launch.kernel];
    std::vector<Tensor> arguments;
    for (const auto& [storage, index] : launch.buffers)
      arguments.push_back((storage == runtime::Storage::Input ? call.inputs : call.outputs)[index]);
    std::vector<int64_t> sizes;
    for (const runtime::Register size : launch.sizes) sizes.push_back(call.registers[size]);
    // A CPU's kernel takes its range of blocks.
    if (kernel.sizes.size() > sizes.size()) sizes.insert(sizes.end(), {0, 0, call.registers[launch.blocks]});
    if (call.registers[launch.blocks] > 0) report += kernel::simulate(kernel, arguments, sizes);
  }
  const std::scoped_lock lock(mutex_);
  report_ = std::move(report);
}

kernel::SimulationReport SimulatedDevice::report() const {
  const std::scoped_lock lock(mutex_);
  return report_;
}

}  // namespace intarsia::driver
