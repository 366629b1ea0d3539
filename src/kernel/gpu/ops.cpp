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

void verify_group_mma(const Op& op) {
  const Memory left = GroupProduct::of(op).a.row_bytes == 0 ? Memory::Local : Memory::Shared;
  check(indexes(op.operands.at(0), Memory::Local) && indexes(op.operands.at(1), left) &&
            indexes(op.operands.at(2), Memory::Shared),
        "a group's product adds to registers, and reads B from shared memory");
}

}  // namespace

const ir::OpDef kBlock{.name = "block", .has_result = false, .has_effect = true, .declares_axes = true};
const ir::OpDef kAsync{.name = "async",
                       .variants = {"copies", "products"},
                       .regions = 1,
                       .has_result = false,
                       .has_effect = true};
const ir::OpDef kWait{.name = "wait",
                      .variants = {"copies", "products"},
                      .payload = PayloadKind::Expr,
                      .has_result = false,
                      .has_effect = true};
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
const ir::OpDef kGroupMma{.name = "group_mma",
                          .payload = PayloadKind::Integers,
                          .has_result = false,
                          .has_effect = true,
                          .verify = verify_group_mma};

GroupProduct GroupProduct::of(const Op& op) {
  const auto& numbers = op.get<std::vector<int64_t>>();
  const auto matrix = [&](size_t first) {
    return SharedMatrix{numbers.at(first), numbers.at(first + 1), numbers.at(first + 2) != 0};
  };
  return {numbers.at(0), matrix(1), matrix(4)};
}

std::vector<int64_t> GroupProduct::payload() const {
  return {columns, a.row_bytes, a.panel_bytes, a.is_transposed, b.row_bytes, b.panel_bytes, b.is_transposed};
}

}  // namespace intarsia::kernel
