#include "kernel/gpu/ops.h"

#include <algorithm>

namespace intarsia::kernel {
namespace {

using ir::PayloadKind;

bool indexes(const ir::Operand& operand, Memory memory) {
  return operand.value->is(kBuffer, memory) && operand.map;
}

void verify_copy(const Op& op) {
  check(op.axes.size() == 1 && indexes(op.operands.at(0), Memory::Shared) && is_argument(*op.operand(1)),
        "a copy moves lanes from an argument to shared memory");
}

void verify_load(const Op& op) {
  check(indexes(op.operands.at(0), Memory::Local) && indexes(op.operands.at(1), Memory::Shared),
        "matrices go from shared memory to registers");
}

void verify_mma(const Op& op) {
  const auto is_local = [](const ir::Operand& operand) { return indexes(operand, Memory::Local); };
  check(op.operands.size() == 3 && std::ranges::all_of(op.operands, is_local),
        "an mma takes three local buffers");
}

}  // namespace

const ir::OpDef kBlock{.name = "block", .has_result = false, .has_effect = true, .declares_axes = true};
const ir::OpDef kAsync{.name = "async", .regions = 1, .has_result = false, .has_effect = true};
const ir::OpDef kWait{.name = "wait", .payload = PayloadKind::Expr, .has_result = false, .has_effect = true};
const ir::OpDef kCopyAsync{
    .name = "copy_async", .has_result = false, .has_effect = true, .verify = verify_copy};
const ir::OpDef kExchange{
    .name = "exchange", .payload = PayloadKind::Expr, .has_effect = true, .verify = [](const Op& op) {
      check(op.rank() == 0 && op.type == op.operand(0)->type, "threads exchange one scalar");
    }};
const ir::OpDef kLoadMatrices{.name = "load_matrices",
                              .variants = {"plain", "transposed"},
                              .payload = PayloadKind::Expr,
                              .has_result = false,
                              .has_effect = true,
                              .verify = verify_load};
const ir::OpDef kMma{.name = "mma",
                     .payload = PayloadKind::Text,
                     .has_result = false,
                     .has_effect = true,
                     .verify = verify_mma};

}  // namespace intarsia::kernel
