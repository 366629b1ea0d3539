#include "kernel/tile/split_reductions.h"

#include <algorithm>

#include "index/invert.h"
#include "ir/rewriter.h"
#include "kernel/builder.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

constexpr int64_t kMostPartials = 1 << 16;

class ReductionSplitter {
 public:
  explicit ReductionSplitter(const Function& kernel) : builder_(kernel) {}

  Function run(const Function& kernel) {
    return rewrite(kernel, builder_, [&](ir::Rewriter& rewriter, const Value& op) -> Value {
      if (op->is(kAccumulate)) return accumulate(rewriter.translate(*op), op);
      if (!op->is(kSpread)) return rewriter.copy(op);
      split(rewriter, op);
      return nullptr;
    });
  }

 private:
  struct Partial {
    Value buffer;
    Variables kept;
  };

  /// The axes of the loop that the target moves with, if it stays put along others, is known outside the
  /// loop, and is only reduced into.
  static std::optional<Variables> kept_axes(const Op& spread, const Touch& target) {
    const auto moves = [&](const Variable& variable) { return depends_on(target.subscripts(), variable); };
    Variables kept;
    std::ranges::copy_if(spread.axes, std::back_inserter(kept), moves);
    const Expr size = product(extents(kept));
    const bool is_fit =
        size != product(extents(spread.axes)) && size.as_constant().value_or(kMostPartials) < kMostPartials;
    const bool is_watched = std::ranges::any_of(touches(spread.regions[0]), [&](const Touch& other) {
      return !other.op->is(kAccumulate) && other.buffer() == target.buffer() &&
             other.subscripts() == target.subscripts();
    });
    return is_fit && !is_watched && target.memory() != Memory::Local &&
                   std::ranges::none_of(bound_variables(spread.regions[0]), moves)
               ? std::optional(kept)
               : std::nullopt;
  }

  void split(ir::Rewriter& rewriter, const Value& spread) {
    std::vector<Touch> reductions;
    for (const Touch& touch : touches(spread->regions[0])) {
      const auto kept = touch.op->is(kAccumulate) ? kept_axes(*spread, touch) : std::nullopt;
      if (!kept) continue;
      const ElementType type = sum_type(touch.buffer()->element());
      const Value buffer = builder_.top_buffer(Memory::Fragment, {type, extents(*kept)});
      partials_[touch.op] = {buffer, *kept};
      reductions.push_back(touch);
      builder_.spread(*kept, [&] {
        builder_.store({buffer, index::to_exprs(*kept)},
                       builder_.scalar(type, identity_of(touch.op->variant.as<Scalar>(), type)));
      });
    }
    spread_ = spread;
    rewriter.copy(spread);
    for (const Touch& touch : reductions) {
      const Partial& partial = partials_.at(touch.op);
      const Place place{rewriter[touch.buffer()], touch.subscripts()};
      builder_.spread(partial.kept, [&] {
        update(touch.op->variant.as<Scalar>(), place,
               builder_.load({partial.buffer, index::to_exprs(partial.kept)}),
               builder_.mask(in_bounds(place.buffer, place.subscripts)),
               tells_apart(place.subscripts, partial.kept));
      });
    }
  }

  static ElementType sum_type(ElementType type) {
    return type == ElementType::Bool ? type : arithmetic_type(type);
  }

  Value accumulate(Op op, const Value& old) {
    if (const auto partial = partials_.find(old); partial != partials_.end()) {
      op.operands[0] = indexed(partial->second.buffer, index::to_exprs(partial->second.kept));
      op.operands[1].value = builder_.cast(op.operand(1), op.operand(0)->element());
      return builder_.add(std::move(op));
    }
    const Variables inner = bound_variables(spread_->regions[0]);
    const Exprs& subscripts = op.map(0).results;
    const bool is_alone =
        tells_apart(subscripts, spread_->axes) &&
        std::ranges::none_of(inner, [&](const Variable& v) { return depends_on(subscripts, v); }) &&
        std::ranges::count(touches(spread_->regions[0]), old->operand(0), &Touch::buffer) == 1;
    update(op.variant.as<Scalar>(), {op.operand(0), subscripts}, op.operand(1), mask_of(op), is_alone);
    return nullptr;
  }

  /// `is_alone` says that no other iteration has the place. Other blocks may still have it.
  void update(Scalar function, const Place& place, const Value& value, const Value& mask, bool is_alone) {
    const ElementType type = place.buffer->element();
    if (place.buffer->variant != Memory::Local && (!is_alone || is_argument(*place.buffer))) {
      builder_.atomic(function, place, builder_.cast(value, type), mask);
      return;
    }
    const Value sum = builder_.apply(function, {builder_.cast(builder_.load(place, mask), sum_type(type)),
                                                builder_.cast(value, sum_type(type))});
    builder_.store(place, builder_.cast(sum, type), mask);
  }

  Builder builder_;
  Value spread_;
  ir::ValueMap<Partial> partials_;
};

}  // namespace

Function split_reductions(const Function& kernel) { return ReductionSplitter(kernel).run(kernel); }

}  // namespace intarsia::kernel
