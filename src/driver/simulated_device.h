#pragma once

#include <mutex>

#include "kernel/simulate.h"
#include "runtime/device.h"
#include "runtime/program.h"

namespace intarsia::driver {

/// Runs the launches of a program, all of whose arguments are its ports, in the simulator.
class SimulatedDevice final : public runtime::Device {
 public:
  /// Takes the lowered form of each of the program's kernels.
  SimulatedDevice(const runtime::Program& program, std::vector<ir::Function> kernels)
      : program_(program), kernels_(std::move(kernels)) {}

  void run(const runtime::DeviceCall& call) const override;
  /// Of the last call.
  kernel::SimulationReport report() const;

 private:
  const runtime::Program& program_;
  std::vector<ir::Function> kernels_;
  mutable std::mutex mutex_;
  mutable kernel::SimulationReport report_;
};

}  // namespace intarsia::driver
