#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "intarsia/element_type.h"
#include "intarsia/tensor.h"

/// A program is all that the compiler hands to the runtime: constants, kernels, and what to launch.
///
/// Every number that may depend on the inputs' shapes lives in a register. A call starts from
/// `Program::registers`, writes the inputs' free sizes into theirs, runs `size_steps`, checks
/// `requirements`, and then runs `launches` in order.
namespace intarsia::runtime {

/// An index into the 64-bit size registers.
using Register = uint32_t;

enum class SizeOp : uint8_t {
  Add,
  Multiply,
  FloorDiv,  ///< As `floor_div`.
  Mod,       ///< As `floor_mod`.
  Min,
  Max,
  Select,  ///< `a >= 0 ? b : c`
};

/// `result = op(a, b, c)`. An overflow refuses the call.
struct SizeStep {
  SizeOp op;
  Register result, a, b, c;
};

/// Something that the inputs' sizes must satisfy: `holds >= 0`.
struct Requirement {
  Register holds;
  /// The error reads "`message` (got 3 and 4)", with the values of `shown`.
  std::string message;
  std::vector<Register> shown;
  /// The inputs whose sizes take part, which the error names with their shapes.
  std::vector<uint32_t> inputs;
};

struct Dimension {
  /// An input writes a free size to this register, and must match a fixed one.
  Register size;
  bool free = false;
  /// The model's name for a free size. It is only a label, and may be empty or repeated.
  std::string name;
};

enum class Use : uint8_t {
  Plain,    ///< An input that no launch writes, or an output that is written in full.
  Zeroed,   ///< An output that starts as zeros.
  Updated,  ///< An input that launches write.
  Number,   ///< An input of one element, which is in the host's memory even if the others are on a device.
};

/// An input or output: dense and row-major.
struct Port {
  std::string name;
  ElementType type;
  std::vector<Dimension> shape;
  Use use = Use::Plain;
};

/// Runs blocks [first, last) of a kernel. Blocks are independent: they may run in any order, in any
/// grouping and on any thread, and give the same bits. Buffers are aligned to their element, and
/// `scratch` is private to the thread and aligned to 64 bytes. It holds what blocks [start, first) left
/// there. The result is 0, or a number from 1 that picks one of `Launch::faults`.
using KernelFunction = int32_t (*)(void* const* buffers, const int64_t* sizes, int64_t start, int64_t first,
                                   int64_t last, void* scratch);

/// For a CPU, position-independent machine code with its read-only data, to be placed at a multiple of 64
/// bytes. For a GPU, what its driver loads.
struct Kernel {
  std::vector<std::byte> code;
  uint32_t entry = 0;  ///< The offset of the `KernelFunction` in `code`.
};

enum class Storage : uint8_t { Input, Output, Constant, Arena };

struct Argument {
  Storage storage;
  /// The position among the inputs, outputs or constants; for the arena, the register with the byte offset.
  uint32_t index;
};

struct Launch {
  uint32_t kernel;
  std::vector<Argument> buffers;
  std::vector<Register> sizes;
  Register blocks;  ///< May hold 0. Neighbouring blocks share data, so a thread should take long runs.
  Register scratch_bytes;
  Register flops;
  Register bytes;  ///< The size of the operands and results. With `flops`, says whether threads will pay.
  /// The messages of the InvalidInput errors that the kernel can raise.
  std::vector<std::string> faults;
  /// Of a block, on a GPU.
  uint32_t threads = 0;
  uint32_t shared_bytes = 0;
};

/// A large batch may go through all the launches a few rows at a time, with the registers that inputs of so
/// many rows give. Where the batch is fixed it always does, and the launches are those of one slice.
struct Slicing {
  /// Those that are cut along their first axis, as all the outputs are. With none, every call runs whole.
  std::vector<uint32_t> inputs;
  Register rows = 0;  ///< Of each slice but the last.
};

struct Program {
  std::string target;
  /// The processor features that the kernels need, by LLVM's names ("avx2", "fma", "avx512f").
  std::vector<std::string> features;
  std::vector<Port> inputs, outputs;
  /// The initial value of each register.
  std::vector<int64_t> registers;
  std::vector<SizeStep> size_steps;
  std::vector<Requirement> requirements;
  Register arena_bytes = 0;
  /// Packed for their kernels, in order of first use. Only their bytes matter.
  std::vector<Tensor> constants;
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;
  /// The JSON text behind `Model::plan`: an object whose "kernels" list has an entry for each launch.
  std::string plan;
  Slicing slicing;
};

}  // namespace intarsia::runtime
