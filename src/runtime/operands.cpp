#include "runtime/operands.h"

#include <cstdint>
#include <utility>

#include "support/error.h"
#include "support/text.h"

namespace intarsia::runtime {

Operands::Operands(const Program& program) : program_(program) {
  for (const Launch& launch : program.launches) {
    for (const Argument& argument : launch.buffers) {
      check<Unsupported>(argument.storage == Storage::Input || argument.storage == Storage::Output,
                         "a program for {} cannot have constants or an arena", program.target);
    }
  }
}

std::string Operands::describe(size_t i) const {
  return (is_input(i) ? "input " : "output ") + quote(port(i).name);
}

void Operands::check_counts(const DeviceCall& call) const {
  const auto fits = [](int64_t count) { return std::in_range<int32_t>(count); };
  for (size_t i = 0; i < size(); ++i) {
    if (const int64_t count = tensor(call, i).size(); !fits(count)) {
      fail<Unsupported>("{} has {} elements, and a GPU kernel takes fewer than 2^31", describe(i), count);
    }
  }
  for (const Launch& launch : program_.launches) {
    const int64_t blocks = call.registers[launch.blocks];
    check<Unsupported>(fits(blocks), "a launch has {} blocks, and a GPU takes fewer than 2^31", blocks);
    for (const Register index : launch.sizes) {
      const int64_t value = call.registers[index];
      check<Unsupported>(fits(value), "the size {} does not fit the 32 bits of a GPU kernel", value);
    }
  }
}

}  // namespace intarsia::runtime
