#pragma once

#include "kernel/tile/ops.h"

namespace intarsia::kernel {

/// An op's use of a buffer.
struct Touch {
  Value op;
  size_t operand;

  const Value& buffer() const { return op->operand(operand); }
  const Exprs& subscripts() const { return op->map(operand).results; }
  Expr offset() const;
  Memory memory() const { return buffer()->variant.as<Memory>(); }
  bool writes() const { return operand == 0 && !op->is(kLoad) && !op->is(kWhile); }
  bool reads() const { return !op->is(kStore); }
  /// Whether other threads can see the buffer.
  bool is_public() const { return memory() == Memory::Shared || memory() == Memory::Output; }
};

/// Those of the ops of a block, and of the ops in their regions, in order.
std::vector<Touch> touches(const Block& block);

/// Whether `test` holds for an op of a block, or one in their regions.
bool any_op(const Block& block, const std::function<bool(const Value&)>& test);

/// The variables that the ops of a block, and those in their regions, bind.
Variables bound_variables(const Block& block);

}  // namespace intarsia::kernel
