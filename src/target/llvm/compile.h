#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernel/ops.h"
#include "machine/cpu.h"

/// Machine code for a CPU, from a kernel that is fully lowered: flat buffers, serial loops, and no function
/// that needs a library. The code has the signature of `runtime::KernelFunction`, whose `start`, `first` and
/// `last` are the kernel's last sizes. All of these may be called from several threads at once.
namespace intarsia::target {

/// Position-independent code with its read-only data, to be placed at a multiple of 64 bytes.
struct MachineCode {
  std::vector<std::byte> bytes;
  uint32_t entry = 0;
};

MachineCode compile(const ir::Function& kernel, const machine::Cpu& cpu);
std::string to_llvm_ir(const ir::Function& kernel, const machine::Cpu& cpu);
std::string to_assembly(const ir::Function& kernel, const machine::Cpu& cpu);

/// The errors that a kernel can raise. It returns `i + 1` for the one at position `i`.
std::vector<std::string> faults_of(const ir::Function& kernel);

}  // namespace intarsia::target
