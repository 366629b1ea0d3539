#include "kernel/passes/vectorize.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "kernel/vector_access.h"
#include "support/error.h"

namespace intarsia::kernel {
namespace {

/// Rewrites the ops inside one vectorized loop.
class LoopVectorizer {
 public:
  LoopVectorizer(Builder& builder, ir::Rewriter& rewriter, Variable lane)
      : builder_(builder), rewriter_(rewriter), lane_(std::move(lane)) {}

  Value rewrite(const Value& old) {
    Op op = rewriter_.translate(*old);
    if (op.is(kApply)) return apply(op);
    if (is_access(op)) return access(op);
    if (op.is(kBind)) return bind(std::move(op));
    if (op.is(kIf) && op.operand(0)->rank() > 0) return convert_branch(op.operand(0), old->regions);
    check(!op.is(kBuffer), "a vectorized loop holds a buffer");
    if (!differs_between_lanes(op)) return rewriter_.copy(old);

    check(op.is(kIndex) || op.is(kTest), "this {} differs between the lanes of a vectorized loop",
          op.def->name);
    op.axes = {lane_};
    op.type.shape = {lane_.extent()};
    return builder_.add(std::move(op));
  }

 private:
  bool is_irregular(const Op& op) const {
    return std::ranges::any_of(free_variables(op), [&](const Variable& used) {
      return std::ranges::count(bound_vectors_, used) > 0;
    });
  }

  bool differs_between_lanes(const Op& op) const {
    return is_irregular(op) || std::ranges::count(free_variables(op), lane_) > 0;
  }

  /// The lanes that both `condition` and the enclosing branches select. Null stands for all.
  Value narrow(const Value& condition) {
    if (!condition || !active_) return condition ? condition : active_;
    // Not And, since the condition is unspecified in the lanes that are off.
    return builder_.apply(Scalar::Select, {active_, condition, active_});
  }

  Value apply(const Op& op) {
    Values operands;
    for (const ir::Operand& operand : op.operands) operands.push_back(operand.value);
    return builder_.apply(op.variant.as<Scalar>(), operands, op.element());
  }

  Value access(const Op& op) {
    check(op.operand(0)->rank() == 1, "layouts are applied before vectorising");
    VectorAccess access(builder_, op.operand(0), op.map(0).results[0], lane_, is_irregular(op),
                        narrow(mask_of(op)));
    if (op.is(kLoad)) return access.load();
    access.store(op.operand(1));
    return nullptr;
  }

  Value bind(Op op) {
    const Value mask = narrow(mask_of(op));
    const bool is_vector = op.operand(0)->rank() > 0 || (mask && mask->rank() > 0);
    const Exprs lanes = is_vector ? Exprs{lane_.extent()} : Exprs{};
    op.operands = {{builder_.broadcast(op.operand(0), lanes)}};
    if (mask) op.operands.push_back({builder_.broadcast(mask, lanes)});
    if (is_vector) bound_vectors_.push_back(op.axes[0]);
    return builder_.add(std::move(op));
  }

  Value convert_branch(const Value& condition, const std::vector<Block>& sides) {
    const auto rewrite_where = [&](const Value& holds, const Block& side) {
      const Value outer = std::exchange(active_, narrow(holds));
      rewriter_.rewrite(side);
      active_ = outer;
    };
    rewrite_where(condition, sides[0]);
    if (!sides[1].empty())
      rewrite_where(builder_.apply(Scalar::Xor, {condition, builder_.test({})}), sides[1]);
    return nullptr;
  }

  Builder& builder_;
  ir::Rewriter& rewriter_;
  Variable lane_;
  /// Variables that a bind gave a value for each lane.
  Variables bound_vectors_;
  Value active_;
};

}  // namespace

Function vectorize(const Function& kernel) {
  Builder builder(kernel);
  std::optional<LoopVectorizer> current;
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    if (!old->is(kFor, Loop::Vectorized)) return current ? current->rewrite(old) : rewriter.copy(old);
    check(!current, "vectorized loops are nested");
    current.emplace(builder, rewriter, old->axes[0]);
    if (constant_value(old->axes[0].extent()) > 0) rewriter.rewrite(old->regions[0]);
    current.reset();
    return nullptr;
  });
}

}  // namespace intarsia::kernel
