#include "kernel/passes/vectorize.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "ir/rewriter.h"
#include "kernel/tile/ops.h"
#include "kernel/vector_access.h"
#include "support/error.h"

namespace intarsia::kernel {
namespace {

/// Rewrites the ops inside one vectorized loop.
class LoopVectorizer {
 public:
  LoopVectorizer(Builder& builder, ir::Rewriter& rewriter, Variable lane, Reach reach)
      : builder_(builder), rewriter_(rewriter), lane_(std::move(lane)), reach_(reach) {}

  Value rewrite(const Value& old) {
    Op op = rewriter_.translate(*old);
    if (op.is(kDot)) return dot(op);
    if (op.is(kSplit)) return builder_.split(op.operand(0), op.element());
    if (old->rank() > 0 && (op.is(kLoad) || op.is(kTest) || op.is(kApply))) return word(std::move(op));
    if (op.is(kApply)) return apply(op);
    if (is_access(op)) return access(op);
    if (op.is(kAccumulate)) return accumulate(op);
    if (op.is(kBind)) return bind(std::move(op));
    if (op.is(kTest) && differs_between_lanes(op)) op.payload = without_idle_lanes(op.get<Predicate>());
    if (op.is(kIf) && op.operand(0)->rank() > 0) return convert_branch(op.operand(0), old->regions);
    check(!op.is(kBuffer) && !op.is(kFor, Loop::Vectorized),
          "a vectorized loop holds a buffer or another such loop");
    if (!differs_between_lanes(op)) return rewriter_.add(std::move(op), old->regions);

    check(op.is(kIndex) || op.is(kTest), "this {} differs between the lanes of a vectorized loop",
          op.def->name);
    op.axes = {lane_};
    op.type.shape = {lane_.extent()};
    return builder_.add(std::move(op));
  }

 private:
  bool is_irregular(const Op& op) const {
    return std::ranges::any_of(free_variables(op), [&](const Variable& used) {
      return std::ranges::contains(bound_vectors_, used);
    });
  }

  bool differs_between_lanes(const Op& op) const {
    return is_irregular(op) || std::ranges::contains(free_variables(op), lane_);
  }

  /// The lanes that both `condition` and the enclosing branches select. Null stands for all.
  Value narrow(const Value& condition) { return builder_.both(active_, condition); }

  /// A bound that falls between two vectors is the same test for all lanes.
  Predicate without_idle_lanes(const Predicate& predicate) const {
    Predicate result;
    for (const Expr& condition : predicate.conditions()) {
      result.require(depends_on(condition / lane_.extent(), lane_)
                         ? condition
                         : index::Substitution(lane_, 0)(condition));
    }
    return result;
  }

  VectorAccess access_of(const Op& op, const Value& mask) {
    check(op.operand(0)->rank() == 1, "layouts are applied before vectorising");
    return {builder_, op.operand(0), op.map(0).results[0], lane_, is_irregular(op), mask, reach_};
  }

  Value accumulate(const Op& op) {
    const auto function = op.variant.as<Scalar>();
    const Value mask = narrow(mask_of(op));
    Value terms = builder_.broadcast(op.operand(1), {lane_.extent()});
    const ElementType type = terms->element();
    if (mask)
      terms =
          builder_.apply(Scalar::Select, {mask, terms, builder_.scalar(type, identity_of(function, type))});
    const bool is_across_lanes = !differs_between_lanes(op);
    VectorAccess total = access_of(op, is_across_lanes ? nullptr : mask);
    total.store(
        builder_.apply(function, {total.load(), is_across_lanes ? join_lanes(function, terms) : terms}));
    return nullptr;
  }

  Value join_lanes(Scalar function, const Value& terms) {
    const int64_t count = lane_count(terms->type);
    if (count == 1) return builder_.lane(terms, 0);
    const auto half = [&](int64_t first) {
      std::vector<int64_t> picks(count / 2);
      std::ranges::iota(picks, first);
      return builder_.shuffle(terms, terms, std::move(picks));
    };
    const Value even = join_lanes(function, builder_.apply(function, {half(0), half(count / 2)}));
    return count % 2 == 0 ? even : builder_.apply(function, {even, builder_.lane(terms, count - 1)});
  }

  Value apply(const Op& op) {
    Values operands;
    for (const ir::Operand& operand : op.operands) operands.push_back(operand.value);
    return builder_.apply(op.variant.as<Scalar>(), operands, op.element());
  }

  Value dot(const Op& op) {
    return builder_.dot(op.variant.as<Dot>(), op.operand(0), op.operand(1),
                        builder_.broadcast(op.operand(2), {lane_.extent()}));
  }

  /// A vector of `count` lanes, each of which is lane `pick(position)` of another.
  Value spread(const Value& vector, int64_t count, const auto& pick) {
    if (!vector || vector->rank() == 0 || lane_count(vector->type) == count) return vector;
    if (vector->is(kBroadcast)) return builder_.broadcast(vector->operand(0), {count});
    return builder_.shuffle(
        vector, vector,
        std::views::iota(int64_t{0}, count) | std::views::transform(pick) | std::ranges::to<std::vector>());
  }

  /// An op on the parts of a word. If it differs between lanes, their words lie side by side in its result.
  Value word(Op op) {
    const int64_t parts = lane_count(op.type);
    const bool has_words = std::ranges::any_of(op.operands, [&](const ir::Operand& operand) {
      return !operand.value->is(kBuffer) && lane_count(operand.value->type) > parts;
    });
    const bool is_wide = has_words || differs_between_lanes(op);
    const int64_t count = is_wide ? parts * constant_value(lane_.extent()) : parts;
    const auto widen = [&](const Value& word) {
      return spread(word, count, [&](int64_t i) { return i % parts; });
    };
    if (op.is(kApply)) {
      for (ir::Operand& operand : op.operands) operand.value = widen(operand.value);
      return apply(op);
    }
    const Variable part(op.axes.at(0).name(), count);
    const index::Substitution side_by_side(Variables{lane_, op.axes[0]}, Exprs{part / parts, part % parts});
    if (op.is(kTest)) return builder_.test(op.get<Predicate>().substitute(side_by_side), {part});

    const Expr offset = side_by_side(op.map(0).results[0]);
    Value mask = widen(mask_of(op));
    if (active_) {
      mask = builder_.both(is_wide ? spread(active_, count, [&](int64_t i) { return i / parts; })
                                   : builder_.mask(in_bounds(op.operand(0), {offset}), {part}),
                           mask);
    }
    return builder_.broadcast(VectorAccess(builder_, op.operand(0), offset, part, false, mask, reach_).load(),
                              {count});
  }

  Value access(const Op& op) {
    VectorAccess access = access_of(op, narrow(mask_of(op)));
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
  Reach reach_;
  /// Variables that a bind gave a value for each lane.
  Variables bound_vectors_;
  Value active_;
};

Function vectorize_for(const Function& kernel, Reach reach) {
  Builder builder(kernel);
  std::optional<LoopVectorizer> current;
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    if (current) return current->rewrite(old);
    Op op = rewriter.translate(*old);
    if (op.is(kAccumulate)) {
      const Place total{op.operand(0), op.map(0).results};
      builder.store(total,
                    builder.apply(op.variant.as<Scalar>(), {builder.load(total, mask_of(op)), op.operand(1)}),
                    mask_of(op));
      return nullptr;
    }
    if (!op.is(kFor, Loop::Vectorized)) return rewriter.add(std::move(op), old->regions);
    current.emplace(builder, rewriter, op.axes[0], reach);
    if (constant_value(op.axes[0].extent()) > 0) rewriter.rewrite(old->regions[0]);
    current.reset();
    return nullptr;
  });
}

}  // namespace

Function vectorize(const Function& kernel) { return vectorize_for(kernel, Reach::Anywhere); }

Function vectorize_aligned(const Function& kernel) { return vectorize_for(kernel, Reach::Aligned); }

}  // namespace intarsia::kernel
