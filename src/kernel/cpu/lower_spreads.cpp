#include "kernel/cpu/lower_spreads.h"

#include <algorithm>
#include <bit>

#include "ir/rewriter.h"
#include "kernel/builder.h"
#include "kernel/cpu/transpose.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

constexpr int64_t kMostUnrolledVectors = 4;

/// Lowers one spread loop, in one version.
class SpreadLowering {
 public:
  SpreadLowering(Builder& builder, ir::Rewriter& rewriter, const Op& spread, const machine::Cpu& cpu)
      : builder_(builder),
        rewriter_(rewriter),
        axes_(spread.axes),
        body_(spread.regions[0]),
        touches_(touches(body_)),
        point_(axes_.size()),
        lanes_(cpu.lanes(ElementType::F32)) {}

  /// Conditions that are known to hold are left out.
  void run(const Exprs& known) {
    known_ = known;
    choose_axis();
    emit_from(0);
  }

  /// Null for an op that stays as it is.
  std::optional<Value> replace(const Value& old) {
    if (old->is(kTest)) {
      return builder_.test(unknown_part(old->get<Predicate>()).substitute(rewriter_.substitution()));
    }
    const auto found = stand_ins_.find(old);
    if (found == stand_ins_.end()) return std::nullopt;
    if (old->is(kLoad)) return builder_.load({found->second, {row_ * lanes_ + lane_}});
    Op op = rewriter_.translate(*old);
    op.operands[0] = indexed(found->second, {lane_});
    return builder_.add(std::move(op));
  }

 private:
  Predicate unknown_part(const Predicate& predicate) const {
    return predicate.filter([&](const Expr& condition) { return !std::ranges::contains(known_, condition); });
  }

  /// An offset within one vector along an axis, and its lane.
  std::optional<Expr> lane_stride(const Touch& touch, size_t axis) const {
    const Variable lane("lane", lanes_);
    const Variable vector("vector", ceil_div(axes_[axis].extent(), lanes_));
    return stride(index::Substitution(axes_[axis], vector * lanes_ + lane)(touch.offset()), lane);
  }

  void choose_axis() {
    int best = 0;
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      if (axes_[axis].extent() == 1) continue;
      int cost = axes_[axis].extent().range().high < lanes_ / 2;
      for (const Touch& touch : touches_)
        cost += lane_stride(touch, axis).value_or(2).range().high <= 1 ? 0 : touch.writes() ? 3 : 2;
      if (!along_ || cost <= best) std::tie(along_, best) = std::tuple(axis, cost);
    }
    if (!along_) return;
    const Expr& extent = axes_[*along_].extent();
    lanes_ = std::min<int64_t>(lanes_, std::bit_ceil<uint64_t>(std::max<int64_t>(extent.range().high, 1)));
    if (extent % lanes_ != 0) return;
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      if (axis != along_ && axes_[axis].extent() % lanes_ == 0 &&
          std::ranges::any_of(touches_, [&](const Touch& touch) { return is_crosswise(touch, axis); }))
        across_ = axis;
    }
  }

  /// Whether a load would be a gather, but is consecutive along another axis, and so can be transposed in
  /// registers.
  bool is_crosswise(const Touch& touch, size_t axis) const {
    const Value mask = touch.op->is(kLoad) ? mask_of(*touch.op) : nullptr;
    const auto is_written = [&](const Touch& other) {
      return other.writes() && other.buffer() == touch.buffer();
    };
    return touch.op->is(kLoad) &&
           (!mask || (mask->is(kTest) && unknown_part(mask->get<Predicate>()).always())) &&
           std::ranges::contains(body_, touch.op) &&
           std::ranges::none_of(body_, [](const Value& op) { return op->def->declares_axes; }) &&
           std::ranges::none_of(touches_, is_written) && lane_stride(touch, axis) == Expr(1) &&
           lane_stride(touch, *along_).value_or(2).range().high > 1;
  }

  void emit_from(size_t axis) {
    if (axis == axes_.size()) return along_ ? emit_row() : rewriter_.rewrite_at(axes_, point_, body_);
    if (axis == along_) return emit_from(axis + 1);
    const int64_t step = axis == across_ ? lanes_ : 1;
    builder_.loop(Loop::Serial, axes_[axis].name(), axes_[axis].extent() / step, [&](const Expr& counter) {
      point_[axis] = counter * step;
      emit_from(axis + 1);
    });
  }

  void for_each_lane(const std::function<void()>& body) {
    builder_.loop(Loop::Vectorized, "lane", lanes_, [&](const Expr& lane) {
      lane_ = lane;
      body();
    });
  }

  void emit_row() {
    const Expr& length = axes_[*along_].extent();
    std::vector<Touch> sums;
    for (const Touch& touch : touches_) {
      if (!touch.op->is(kAccumulate) || across_ || depends_on(touch.subscripts(), axes_[*along_])) continue;
      const ElementType type = touch.buffer()->element();
      const Value totals = stand_ins_[touch.op] = builder_.buffer(Memory::Local, {type, {lanes_}});
      for_each_lane([&] {
        builder_.store({totals, {lane_}},
                       builder_.scalar(type, identity_of(touch.op->variant.as<Scalar>(), type)));
      });
      sums.push_back(touch);
    }
    const Expr whole = length / lanes_;
    const bool is_short =
        whole.as_constant().value_or(kMostUnrolledVectors + 1) <= kMostUnrolledVectors && !across_;
    builder_.loop(is_short ? Loop::Unrolled : Loop::Serial, "vector", whole, [&](const Expr& vector) {
      across_ ? emit_square(vector * lanes_) : emit_vector(vector * lanes_, false);
    });
    builder_.when({length % lanes_ - 1}, [&] { emit_vector(whole * lanes_, true); });
    for (const Touch& touch : sums) {
      const ir::Operand total =
          indexed(rewriter_[touch.buffer()], index::Substitution(axes_, point_)(touch.subscripts()));
      for_each_lane([&] {
        builder_.add({&kAccumulate,
                      touch.op->variant,
                      {},
                      {},
                      {total, {builder_.load({stand_ins_.at(touch.op), {lane_}})}}});
      });
    }
  }

  void emit_vector(const Expr& start, bool is_partial) {
    for_each_lane([&] {
      point_[*along_] = start + lane_;
      builder_.when({is_partial ? axes_[*along_].extent() - 1 - point_[*along_] : 0},
                    [&] { rewriter_.rewrite_at(axes_, point_, body_); });
    });
  }

  void emit_square(const Expr& start) {
    const Expr first_row = point_[*across_];
    for (const Touch& touch : touches_) {
      if (!is_crosswise(touch, *across_)) continue;
      stand_ins_[touch.op] =
          load_transposed(builder_, rewriter_[touch.buffer()], lanes_, [&](int64_t column) {
            point_[*along_] = start + column;
            return index::Substitution(axes_, point_)(touch.offset());
          });
    }
    builder_.loop(Loop::Unrolled, "row", lanes_, [&](const Expr& row) {
      row_ = row;
      point_[*across_] = first_row + row;
      emit_vector(start, false);
    });
    point_[*across_] = first_row;
  }

  Builder& builder_;
  ir::Rewriter& rewriter_;
  const Variables& axes_;
  const Block& body_;
  std::vector<Touch> touches_;
  Exprs known_;
  Exprs point_;
  int64_t lanes_;
  /// The axis of the vectors, and the one that squares are transposed with.
  std::optional<size_t> along_, across_;
  Expr lane_, row_;
  /// The local buffers that stand for transposed loads, and for sums along the vectors.
  ir::ValueMap<Value> stand_ins_;
};

/// The conditions of the masks in a loop that can be tested for all its iterations at once, and that test.
std::pair<Exprs, Predicate> find_interior(const Op& spread) {
  const Variables inner = bound_variables(spread.regions[0]);
  Exprs conditions;
  Predicate interior;
  for (const Touch& touch : touches(spread.regions[0])) {
    const Value mask = is_access(*touch.op) ? mask_of(*touch.op) : nullptr;
    for (const Expr& condition : mask && mask->is(kTest) ? mask->get<Predicate>().conditions() : Exprs{}) {
      const Predicate everywhere = Predicate{condition}.for_all(spread.axes);
      if (everywhere.never() || std::ranges::any_of(inner, [&](const Variable& variable) {
            return depends_on(condition, variable);
          }))
        continue;
      conditions.push_back(condition);
      interior.require(everywhere);
    }
  }
  return {conditions, interior};
}

}  // namespace

Function lower_spreads(const Function& kernel, const machine::Cpu& cpu) {
  Builder builder(kernel);
  std::optional<SpreadLowering> current;
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    if (current && old->def->declares_axes) return rewriter.declare_anew(*old);
    if (const auto replaced = current ? current->replace(old) : std::nullopt) return *replaced;
    if (!old->is(kSpread)) return rewriter.copy(old);
    const auto version = [&](const Exprs& known) {
      current.emplace(builder, rewriter, *old, cpu).run(known);
    };
    const std::pair<Exprs, Predicate> interior = find_interior(*old);
    builder.when(interior.second, [&] { version(interior.first); }, [&] { version({}); });
    current.reset();
    return nullptr;
  });
}

}  // namespace intarsia::kernel
