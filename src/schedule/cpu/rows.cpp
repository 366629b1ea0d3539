#include "schedule/cpu/rows.h"

#include <algorithm>
#include <bit>

namespace intarsia::schedule::cpu {
namespace {

using kernel::Loop;

/// Whether the group's result has the reduced axes again.
bool spreads(const plan::Group& group) {
  const auto point = std::span(group.points.at(group.root())).first(group.root()->rank());
  return graph::is_reduction(*group.anchor) &&
         std::ranges::any_of(graph::extra_axes(*group.anchor),
                             [&](const Variable& axis) { return depends_on(point, axis); });
}

class RowEmitter {
 public:
  RowEmitter(kernel::Builder& builder, const Problem& problem)
      : builder_(builder),
        problem_(problem),
        nest_(problem.nest),
        emitter_(builder, problem.group, problem.arguments),
        along_(nest_.reduced.back()),
        width_(problem.lanes(along_)),
        vectors_(std::bit_floor(static_cast<uint64_t>(
            std::clamp<int64_t>(along_.extent().range().high / width_, 1, problem.cpu.vector_latency)))) {}

  void run() {
    for_each_point(builder_, Loop::Parallel, nest_.parallel, values_, [&] {
      for (const Value& reduction : reductions_of(problem_.group))
        emitter_.set_result(reduction, reduce(reduction));
      if (spreads(problem_.group)) {
        sweep([&](const Site& site, const Exprs&) { emitter_.store(site); });
      } else {
        for (const Variable& loop : nest_.reduced) values_.set(loop, 0);
        emitter_.store({values_(nest_.point)});
      }
    });
  }

 private:
  /// Visits the row: `vectors_` vectors at a time, then single ones, then a masked one.
  void sweep(const std::function<void(const Site&, const Exprs& slot)>& body) {
    const Expr& length = along_.extent();
    const auto visit = [&](const Expr& start, int64_t count, bool is_masked) {
      for_each_vector(builder_, start, count, width_, [&](const Lanes& lanes) {
        values_.set(along_, lanes.position);
        body({values_(nest_.point), lanes.lane,
              is_masked ? Predicate{length - 1 - lanes.position} : Predicate{}},
             lanes.slot);
      });
    };
    const int64_t step = width_ * vectors_;
    for_each_point(
        builder_, Loop::Serial, std::span(nest_.reduced).first(nest_.reduced.size() - 1), values_, [&] {
          builder_.loop(Loop::Serial, "step", length / step,
                        [&](const Expr& i) { visit(i * step, vectors_, false); });
          builder_.loop(Loop::Serial, "rest", length % step / width_,
                        [&](const Expr& i) { visit(length / step * step + i * width_, 1, false); });
          builder_.when({length % width_ - 1}, [&] { visit(length / width_ * width_, 1, true); });
        });
  }

  Value reduce(const Value& reduction) {
    const ir::Scalar combiner = graph::combiner(*reduction);
    const Value totals = builder_.buffer(kernel::Memory::Local, {reduction->element(), {vectors_ * width_}});
    for_each_vector(builder_, 0, vectors_, width_, [&](const Lanes& lanes) {
      builder_.store({totals, {lanes.position}},
                     builder_.scalar(reduction->element(), identity_of(combiner, reduction->element())));
    });
    sweep([&](const Site& site, const Exprs& slot) {
      const kernel::Place total{totals, {slot[0] * width_ + slot[1]}};
      Predicate counts = emitter_.has_term(reduction, site);
      counts.require(site.inside);
      builder_.when(counts, [&] {
        builder_.store(total, emitter_.accumulate(reduction, {site.point}, builder_.load(total)));
      });
    });
    for (int64_t half = vectors_ * width_ / 2; half > 0; half /= 2) {
      for_each_vector(
          builder_, 0, std::max<int64_t>(half / width_, 1), std::min(half, width_), [&](const Lanes& lanes) {
            const kernel::Place low{totals, {lanes.position}};
            builder_.store(low, builder_.apply(combiner, {builder_.load(low),
                                                          builder_.load({totals, {lanes.position + half}})}));
          });
    }
    return builder_.load({totals, {0}});
  }

  kernel::Builder& builder_;
  const Problem& problem_;
  const Nest& nest_;
  Emitter emitter_;
  Variable along_;
  int64_t width_;
  int64_t vectors_;
  index::Substitution values_;
};

}  // namespace

void emit_rows(kernel::Builder& builder, const Problem& problem) { RowEmitter(builder, problem).run(); }

bool needs_rows(const Problem& problem) {
  return reductions_of(problem.group).size() > 1 || spreads(problem.group);
}

double rows_cost(const Problem& problem) {
  constexpr double kFoldingLanes = 12;
  const Variable& along = problem.nest.reduced.back();
  double term = 1;
  for (const Nest::Access& access : problem.nest.accesses) {
    if (access.factor) term += problem.access_cost(access, along);
  }
  const auto terms = static_cast<double>(problem.nominal(product(extents(problem.nest.reduced))));
  return terms * term / problem.useful_lanes(along) + kFoldingLanes;
}

}  // namespace intarsia::schedule::cpu
