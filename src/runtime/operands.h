#pragma once

#include <cstddef>
#include <string>

#include "runtime/device.h"
#include "runtime/program.h"

namespace intarsia::runtime {

/// The inputs and then the outputs of a program, as the one list that a GPU device works through.
class Operands {
 public:
  /// Throws Unsupported if a launch takes anything else. `program` outlives this.
  explicit Operands(const Program& program);

  size_t size() const { return program_.inputs.size() + program_.outputs.size(); }
  size_t position(const Argument& argument) const {
    return argument.index + (argument.storage == Storage::Input ? 0 : program_.inputs.size());
  }

  bool is_input(size_t i) const { return i < program_.inputs.size(); }
  bool is_written(size_t i) const { return !is_input(i) || port(i).use == Use::Updated; }
  const Port& port(size_t i) const {
    return is_input(i) ? program_.inputs[i] : program_.outputs[i - program_.inputs.size()];
  }
  const Tensor& tensor(const DeviceCall& call, size_t i) const {
    return is_input(i) ? call.inputs[i] : call.outputs[i - program_.inputs.size()];
  }
  /// For messages: `input "x"`.
  std::string describe(size_t i) const;

  /// GPU kernels count in 32 bits. Throws Unsupported if a tensor's elements, or a launch's sizes or blocks,
  /// need more.
  void check_counts(const DeviceCall& call) const;

 private:
  const Program& program_;
};

}  // namespace intarsia::runtime
