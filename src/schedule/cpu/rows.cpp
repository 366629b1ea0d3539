#include "schedule/cpu/rows.h"

#include <algorithm>
#include <bit>

namespace intarsia::schedule::cpu {
namespace {

using kernel::Loop;

class RowEmitter {
 public:
  RowEmitter(const Region& region, const Problem& problem, const Variable& along)
      : builder_(region.builder),
        blocks_(region.loops),
        values_(region.given),
        problem_(problem),
        nest_(problem.nest),
        emitter_(builder_, problem.group, problem.storages),
        along_(along),
        width_(problem.lanes(along_)),
        vectors_(std::bit_floor(static_cast<uint64_t>(
            std::clamp<int64_t>(along_.extent().range().high / width_, 1, problem.cpu.vector_latency)))) {}

  void run() {
    for_each_point(builder_, blocks_, nest_.parallel, values_, [&] {
      for (const Value& reduction : reductions_of(problem_.group))
        emitter_.set_result(reduction, reduce(reduction));
      if (spreads(problem_.group)) {
        sweep([&](const Site& site, const Exprs&, const Predicate&) { emitter_.store(site); });
      } else {
        for (const Variable& loop : nest_.reduced) values_.set(loop, 0);
        emitter_.store({values_(nest_.point)});
      }
    });
  }

 private:
  /// Sees a site, its place among the totals, and which of its lanes no earlier vector has visited.
  using Visit = std::function<void(const Site&, const Exprs& slot, const Predicate& is_new)>;

  /// Visits the row: `vectors_` vectors at a time, then single ones, then one that is masked or steps back.
  void sweep(const Visit& body) {
    const Expr& length = along_.extent();
    const Expr whole = length / width_ * width_;
    const auto visit = [&](const Expr& start, int64_t count, bool is_masked, const Expr& first_new) {
      for_each_vector(builder_, start, count, width_, [&](const Lanes& lanes) {
        values_.set(along_, lanes.position);
        const Predicate inside{is_masked ? length - 1 - lanes.position : 0};
        body({values_(nest_.point), lanes.lane, inside}, lanes.slot, {lanes.position - first_new});
      });
    };
    const auto visit_whole = [&](const Expr& start, int64_t count) { visit(start, count, false, start); };
    const int64_t step = width_ * vectors_;
    Variables outer = nest_.reduced;
    std::erase(outer, along_);
    for_each_point(builder_, Loop::Serial, outer, values_, [&] {
      builder_.loop(Loop::Serial, "step", length / step,
                    [&](const Expr& i) { visit_whole(i * step, vectors_); });
      builder_.loop(Loop::Serial, "rest", length % step / width_,
                    [&](const Expr& i) { visit_whole(length / step * step + i * width_, 1); });
      builder_.when({length % width_ - 1}, [&] {
        builder_.when(
            {problem_.overlaps(along_) ? length - width_ : -1},
            [&] { visit(length - width_, 1, false, whole); }, [&] { visit(whole, 1, true, whole); });
      });
    });
  }

  Value reduce(const Value& reduction) {
    const ir::Scalar combiner = graph::combiner(*reduction);
    const Value totals = builder_.buffer(kernel::Memory::Local, {reduction->element(), {vectors_ * width_}});
    for_each_vector(builder_, 0, vectors_, width_, [&](const Lanes& lanes) {
      builder_.store({totals, {lanes.position}},
                     builder_.scalar(reduction->element(), identity_of(combiner, reduction->element())));
    });
    sweep([&](const Site& site, const Exprs& slot, const Predicate& is_new) {
      const kernel::Place total{totals, {slot[0] * width_ + slot[1]}};
      Predicate counts = emitter_.has_term(reduction, site);
      counts.require(site.inside);
      builder_.when(counts, [&] {
        const Value sum = emitter_.accumulate(reduction, {site.point}, builder_.load(total));
        builder_.store(total, sum, builder_.mask(is_new));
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
  Loop blocks_;
  index::Substitution values_;
  const Problem& problem_;
  const Nest& nest_;
  Emitter emitter_;
  Variable along_;
  int64_t width_;
  int64_t vectors_;
};

}  // namespace

void emit_rows(const Region& region, const Problem& problem, const Variable& along) {
  RowEmitter(region, problem, along).run();
}

}  // namespace intarsia::schedule::cpu
