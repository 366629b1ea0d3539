#include "kernel/ops.h"

#include <algorithm>

#include "kernel/gpu/ops.h"
#include "support/error.h"

namespace intarsia::kernel {
namespace {

size_t mask_position(const Op& op) { return op.is(kLoad) || op.is(kBind) ? 1 : 2; }

void verify_mask(const Op& op, const Exprs& lanes) {
  check(op.operands.size() == mask_position(op) || op.operands.size() == mask_position(op) + 1,
        "wrong number of operands");
  const Value mask = mask_of(op);
  check(!mask || mask->type == Type{ElementType::Bool, lanes}, "a mask has a bool for each lane");
}

void verify_buffer(const Op& op) {
  check(op.get<Layout>().rank() == op.rank(), "the layout has the buffer's rank");
  check(is_argument(op) || op.variant == Memory::Scratch || product(op.shape()).is_constant(),
        "a local buffer has a constant size");
}

void verify_for(const Op& op) {
  check(op.axes.size() == 1, "a loop has one axis");
  const bool is_expanded = op.variant == Loop::Unrolled || op.variant == Loop::Vectorized;
  check(!is_expanded || op.axes[0].extent().is_constant(), "this kind of loop has a constant extent");
}

void verify_if(const Op& op) {
  check(op.operands.size() == 1 && op.operand(0)->type == Type{ElementType::Bool, {}},
        "a condition is one bool");
}

void verify_test(const Op& op) {
  check(op.axes.size() <= 1 && op.type == Type{ElementType::Bool, extents(op.axes)},
        "a test is a bool per lane");
}

void verify_bind(const Op& op) {
  check(op.axes.size() == 1 && ir::is_index_type(op.operand(0)->element()),
        "a bind gives one axis an int32 or int64");
  verify_mask(op, op.operand(0)->shape());
}

void verify_apply(const Op& op) {
  check(result_type(op.variant.as<Scalar>(), operand_elements(op), op.element()) == op.element(),
        "the result has the function's type");
  for (const ir::Operand& operand : op.operands) {
    check(operand.value->shape() == op.shape(), "the operands have the result's lanes");
  }
}

void verify_dot(const Op& op) {
  check(op.operands.size() == 3 && op.element() == ElementType::I32 && op.operand(2)->type == op.type,
        "a dot adds to an int32");
  for (const Value& factor : {op.operand(0), op.operand(1)}) {
    const int64_t bytes = byte_size(factor->element(), lane_count(factor->type));
    check(!is_float(factor->element()) &&
              byte_size(factor->element()) == byte_size(op.operand(0)->element()) &&
              (bytes == 4 || bytes == 4 * lane_count(op.type)),
          "a factor is a word of integers, or one for each lane");
  }
}

void verify_access(const Op& op) {
  const Value& buffer = op.operand(0);
  check(buffer->is(kBuffer) && op.operands[0].map && op.map(0).defined.always(),
        "an access indexes a buffer");
  check(op.is(kLoad) || !is_read_only(*buffer), "an input is read-only");
  const bool has_lanes = op.variant != Access::Scalar && op.variant != Access::Broadcast;
  check(op.axes.size() == has_lanes, "exactly the vector accesses bind a lane");
  const Type moved = op.is(kLoad) ? op.type : op.operand(1)->type;
  check(moved == Type{buffer->element(), extents(op.axes)}, "an access moves one element for each lane");
  verify_mask(op, moved.shape);
  if (has_lanes && op.variant != Access::Gather) {
    check(buffer->rank() == 1 && stride(op.map(0).results[0], op.axes[0]) == Expr(1),
          "the lanes are consecutive");
  }
}

void verify_broadcast(const Op& op) {
  check(op.rank() == 1 && op.operand(0)->type == Type{op.element(), {}},
        "a broadcast makes a vector of a scalar");
}

void verify_shuffle(const Op& op) {
  const auto& picks = op.get<std::vector<int64_t>>();
  const Type& source = op.operand(0)->type;
  check(source.shape.size() == 1 && source == op.operand(1)->type, "a shuffle takes two vectors of one type");
  check(op.element() == source.element && lane_count(op.type) == picks.size(),
        "a shuffle has a lane for each pick");
  check(std::ranges::all_of(picks, [&](int64_t pick) { return pick >= 0 && pick < 2 * lane_count(source); }),
        "a pick is out of range");
}

const std::vector<std::string_view> kAccessNames{"scalar", "broadcast", "contiguous",
                                                 "runs",   "permute",   "gather"};

}  // namespace

using ir::PayloadKind;

const ir::OpDef kBuffer{.name = "buffer",
                        .variants = {"input", "output", "local", "scratch", "number", "shared", "fragment"},
                        .payload = PayloadKind::Layout,
                        .has_effect = true,
                        .verify = verify_buffer};
const ir::OpDef kFor{.name = "for",
                     .variants = {"serial", "parallel", "unrolled", "vectorized"},
                     .regions = 1,
                     .has_result = false,
                     .verify = verify_for};
const ir::OpDef kIf{.name = "if", .regions = 2, .has_result = false, .verify = verify_if};
const ir::OpDef kWhile{.name = "while", .regions = 1, .has_result = false, .verify = [](const Op& op) {
                         check(op.operand(0)->is(kBuffer, Memory::Local) &&
                                   op.operand(0)->element() == ElementType::Bool && op.operands[0].map,
                               "a while tests a local bool");
                       }};
const ir::OpDef kTest{.name = "test", .payload = PayloadKind::Predicate, .verify = verify_test};
const ir::OpDef kLet{.name = "let",
                     .payload = PayloadKind::Expr,
                     .has_result = false,
                     .has_effect = true,
                     .declares_axes = true,
                     .verify = [](const Op& op) { check(op.axes.size() == 1, "a let has one axis"); }};
const ir::OpDef kResumed{
    .name = "resumed",
    .has_result = false,
    .has_effect = true,
    .declares_axes = true,
    .verify = [](const Op& op) { check(extents(op.axes) == Exprs{2}, "it has one axis, of 2"); }};
const ir::OpDef kBind{.name = "bind",
                      .payload = PayloadKind::Text,
                      .has_result = false,
                      .has_effect = true,
                      .declares_axes = true,
                      .verify = verify_bind};
const ir::OpDef kApply{.name = "apply", .variants = ir::scalar_names(), .verify = verify_apply};
const ir::OpDef kDot{.name = "dot", .variants = {"any", "short_pairs"}, .verify = verify_dot};
const ir::OpDef kSplit{
    .name = "split", .verify = [](const Op& op) {
      const Type& whole = op.operand(0)->type;
      check(!is_float(op.element()) && !is_float(whole.element) && op.rank() == 1 &&
                byte_size(op.element(), lane_count(op.type)) == byte_size(whole.element, lane_count(whole)),
            "a split keeps all the bits of its integers");
    }};
const ir::OpDef kLoad{.name = "load",
                      .variants = kAccessNames,
                      .reads_state = [](const Op& op) { return !is_read_only(*op.operand(0)); },
                      .verify = verify_access};
const ir::OpDef kStore{.name = "store",
                       .variants = kAccessNames,
                       .has_result = false,
                       .has_effect = true,
                       .verify = verify_access};
const ir::OpDef kAtomic{
    .name = "atomic", .variants = ir::scalar_names(), .has_effect = true, .verify = [](const Op& op) {
      check(op.operand(0)->is(kBuffer) && op.operands[0].map &&
                op.type == Type{op.operand(0)->element(), {}} && op.operand(1)->type == op.type,
            "an atomic updates one element");
      verify_mask(op, {});
    }};
const ir::OpDef kSwapIf{.name = "swap_if", .has_effect = true, .verify = [](const Op& op) {
                          check(op.operands.size() == 3 && op.operand(0)->is(kBuffer) &&
                                    op.operand(1)->type == op.type && op.operand(2)->type == op.type,
                                "a swap takes a buffer and two of its elements");
                        }};
const ir::OpDef kPrefetch{
    .name = "prefetch",
    .payload = PayloadKind::Expr,
    .has_result = false,
    .has_effect = true,
    .verify = [](const Op& op) { check(op.operand(0)->is(kBuffer), "a prefetch takes a buffer"); }};
const ir::OpDef kBroadcast{.name = "broadcast", .verify = verify_broadcast};
const ir::OpDef kShuffle{.name = "shuffle", .payload = PayloadKind::Integers, .verify = verify_shuffle};

const ir::Dialect& dialect() {
  static const ir::Dialect ops{
      &kBuffer, &kFor, &kIf, &kWhile, &kConstant, &kIndex, &kTest, &kLet, &kResumed, &kBind, &kApply, &kDot,
      &kSplit, &kLoad, &kStore, &kAtomic, &kSwapIf, &kPrefetch, &kBroadcast, &kShuffle,
      // Tiles
      &kThread, &kBarrier, &kSpread, &kPipeline, &kAccumulate, &kGemm, &kPartition, &kSwizzle, &kRaster,
      // GPUs
      &kBlock, &kAsync, &kWait, &kCopyAsync, &kExchange, &kLoadMatrices, &kMma, &kGroupMma};
  return ops;
}

Value mask_of(const Op& op) {
  return op.operands.size() > mask_position(op) ? op.operands.back().value : nullptr;
}

Value zero_unless(const Op& op) {
  if (!op.is(kApply, Scalar::Select)) return nullptr;
  const Value& other = op.operand(2)->is(kBroadcast) ? op.operand(2)->operand(0) : op.operand(2);
  return other->is(kConstant) && std::ranges::all_of(other->get<Tensor>().bytes(),
                                                     [](std::byte bits) { return bits == std::byte{0}; })
             ? op.operand(0)
             : nullptr;
}

Exprs scratch_offsets(const Function& kernel) {
  constexpr int64_t kAlignment = 64;
  Exprs offsets{0};
  for (const Value& buffer : kernel.find(kBuffer)) {
    if (buffer->variant != Memory::Scratch) continue;
    const Expr bytes = buffer->get<Layout>().stored_size(buffer->shape()) * byte_size(buffer->element());
    offsets.push_back(offsets.back() + ceil_div(bytes, kAlignment) * kAlignment);
  }
  return offsets;
}

Predicate in_bounds(const Value& buffer, const Exprs& subscripts) {
  Predicate inside;
  for (int axis = 0; axis < buffer->rank(); ++axis) {
    inside.require(Predicate::within(subscripts[axis], buffer->shape()[axis]));
    // The algebra takes `i % n` to be below `n`, which fails just where the buffer is empty.
    inside.require(buffer->shape()[axis] - 1);
  }
  return inside;
}

}  // namespace intarsia::kernel
