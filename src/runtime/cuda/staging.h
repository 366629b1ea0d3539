#pragma once

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "runtime/cuda/driver.h"
#include "runtime/device.h"
#include "runtime/operands.h"

namespace intarsia::runtime::cuda {

/// Puts the tensors of one call where kernels can use them. One that is on the host, misaligned, or in the
/// way of another is staged: a copy stands in for it, in memory that is taken and given back on the stream.
class Staging {
 public:
  Staging(const Operands& operands, const DeviceCall& call, StreamHandle stream,
          std::pmr::memory_resource* memory);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Copies in the inputs that are staged, and clears the Zeroed outputs.
  void prepare();
  /// What a kernel takes for an operand: its address, or the bits of a Number.
  uint64_t parameter(size_t operand) const;
  /// Copies back the staged tensors that kernels write.
  void finish() const;

 private:
  struct Place {
    Address given;
    size_t bytes;
    bool is_staged;
    Address copy = 0;

    Address address() const { return is_staged ? copy : given; }
  };

  void separate(size_t first, size_t second);

  const Operands& operands_;
  const DeviceCall& call_;
  StreamHandle stream_;
  std::pmr::vector<Place> places_;  ///< For each operand. A Number's has no bytes.
};

}  // namespace intarsia::runtime::cuda
