#pragma once

#include <set>

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// What may differ between the threads of a block.
class Divergence {
 public:
  /// Throws InvalidInput if only some threads would reach an op that needs them all.
  explicit Divergence(const Function& kernel);

  /// For a local buffer, whether its contents do. For a loop or a branch, whether the threads take different
  /// ways.
  bool varies(const Value& op) const { return ops_.contains(op); }

 private:
  void visit(const Block& block, bool is_divergent);

  std::unordered_set<Value> ops_;
  std::set<Variable> variables_;
};

}  // namespace intarsia::kernel
