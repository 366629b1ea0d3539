#include "kernel/tile/ops.h"

namespace intarsia::kernel {
namespace {

using ir::PayloadKind;

void verify_accumulate(const Op& op) {
  check(op.operand(0)->is(kBuffer) && op.operands[0].map &&
            op.operand(1)->type == Type{op.operand(0)->element(), {}},
        "an accumulate updates one element");
}

void verify_gemm(const Op& op) {
  check(op.axes.size() == 3 && op.operands.size() == 3 && product(extents(op.axes)).is_constant(),
        "a gemm has three constant axes and three operands");
  check(op.operand(0)->is(kBuffer) && op.map(0).results == Exprs{op.axes[0], op.axes[1]},
        "a gemm adds to a whole buffer");
}

}  // namespace

const ir::OpDef kThread{.name = "thread",
                        .has_result = false,
                        .has_effect = true,
                        .declares_axes = true,
                        .verify = [](const Op& op) {
                          check(op.axes.size() == 1 && op.axes[0].extent().is_constant(),
                                "a block has a constant size");
                        }};
const ir::OpDef kBarrier{.name = "barrier", .has_result = false, .has_effect = true};
const ir::OpDef kSpread{.name = "spread", .payload = PayloadKind::Text, .regions = 1, .has_result = false};
const ir::OpDef kPipeline{.name = "pipeline",
                          .payload = PayloadKind::Expr,
                          .regions = 1,
                          .has_result = false,
                          .verify = [](const Op& op) {
                            check(op.axes.size() == 1 && op.get<Expr>().is_constant(),
                                  "a pipeline has one axis, and constant stages");
                          }};
const ir::OpDef kAccumulate{.name = "accumulate",
                            .variants = ir::scalar_names(),
                            .has_result = false,
                            .has_effect = true,
                            .verify = verify_accumulate};
const ir::OpDef kGemm{.name = "gemm",
                      .variants = {"square", "full_row", "full_column"},
                      .payload = PayloadKind::Predicate,
                      .has_result = false,
                      .has_effect = true,
                      .verify = verify_gemm};
const ir::OpDef kPartition{.name = "partition",
                           .payload = PayloadKind::Text,
                           .has_result = false,
                           .has_effect = true,
                           .verify = [](const Op& op) {
                             check(op.operand(0)->is(kBuffer, Memory::Fragment),
                                   "only a fragment is partitioned");
                           }};
const ir::OpDef kSwizzle{.name = "swizzle", .has_result = false, .has_effect = true};
const ir::OpDef kRaster{
    .name = "raster", .payload = PayloadKind::Expr, .has_result = false, .has_effect = true};

Variable thread_of(const Function& kernel) { return kernel.find(kThread).at(0)->axes[0]; }

ir::ValueMap<Partition> partitions_of(const Function& kernel) {
  ir::ValueMap<Partition> partitions;
  for (const Value& op : kernel.find(kPartition))
    partitions.emplace(op->operand(0), Partition::parse(op->get<std::string>()));
  return partitions;
}

Variables changing_variables(const Function& kernel) {
  Variables changing;
  ir::for_each_op(kernel.body, [&](const Value& op) {
    if (!op->is(kFor, Loop::Parallel)) changing.append_range(op->axes);
  });
  return changing;
}

ElementType arithmetic_type(ElementType type) {
  if (info(type).bits >= 32) return type;
  return is_float(type) ? ElementType::F32 : ElementType::I32;
}

}  // namespace intarsia::kernel
