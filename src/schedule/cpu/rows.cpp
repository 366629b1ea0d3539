#include "schedule/cpu/rows.h"

#include <algorithm>
#include <bit>

#include "schedule/cpu/tail.h"

namespace intarsia::schedule::cpu {
namespace {

using kernel::Loop;

/// Neighbouring positions of a parallel loop that are computed together.
struct Side {
  Variable loop{"no_side", 1};
  int64_t size = 1;
};

/// In a product, the rows of one operand and of the other that a block takes, so that each loaded vector is
/// used several times. The sizes divide their loops.
std::array<Side, 2> choose_sides(const Problem& problem) {
  std::array<Side, 2> best;
  if (!problem.group.anchor->is(graph::kContract)) return best;
  std::array<Variable, 2> loops{best[0].loop, best[1].loop};
  for (const Variable& loop : problem.nest.parallel) {
    const bool moves_second = problem.nest.moves(loop, 1);
    if (loop.extent().is_constant() && problem.nest.moves(loop, 0) != moves_second)
      loops[moves_second] = loop;
  }
  const auto loads_per_product = [](int64_t a, int64_t b) {
    return static_cast<double>(a + b) / static_cast<double>(a * b);
  };
  constexpr int64_t kLongestSide = 8;
  for (int64_t a = 1; a <= kLongestSide; ++a) {
    for (int64_t b = 1; b <= kLongestSide && a * b + b + 2 <= problem.cpu.vector_registers; ++b) {
      const bool divides = loops[0].extent() % a == 0 && loops[1].extent() % b == 0;
      if (divides && loads_per_product(a, b) < loads_per_product(best[0].size, best[1].size))
        best = {{{loops[0], a}, {loops[1], b}}};
    }
  }
  return best;
}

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
        sides_(choose_sides(problem)),
        width_(problem.lanes(along)),
        vectors_(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(
            std::min(along.extent().range().high / width_, problem.cpu.vector_latency / rows()), 1)))) {}

  void run() { emit_blocks(nest_.parallel); }

 private:
  /// Sees a site, its row and place among the totals, and which of its lanes no earlier vector has visited.
  using Visit = std::function<void(const Site&, const Exprs& slot, const Predicate& is_new)>;

  int64_t rows() const { return sides_[0].size * sides_[1].size; }

  void emit_blocks(std::span<const Variable> loops) {
    if (loops.empty()) return emit_block();
    const Side* side = std::ranges::find(sides_, loops[0], &Side::loop);
    const int64_t size = side == sides_.end() ? 1 : side->size;
    builder_.loop(blocks_, "i", loops[0].extent() / size, [&](const Expr& counter) {
      values_.set(loops[0], counter * size);
      emit_blocks(loops.subspan(1));
    });
  }

  /// The values of the loops in one of the block's rows.
  index::Substitution at_row(const Expr& row) const {
    index::Substitution values = values_;
    values.set(sides_[0].loop, values_(sides_[0].loop) + row / sides_[1].size);
    values.set(sides_[1].loop, values_(sides_[1].loop) + row % sides_[1].size);
    return values;
  }

  void emit_block() {
    for (const Value& reduction : reductions_of(problem_.group)) {
      const Value terms =
          is_worth_keeping(reduction)
              ? builder_.top_buffer(kernel::Memory::Scratch,
                                    {reduction->element(), {ceil_div(along_.extent(), width_) * width_}})
              : nullptr;
      finished_.emplace_back(reduction, reduce(reduction, terms));
      if (terms) kept_.emplace_back(reduction->operand(0), terms);
    }
    if (spreads(problem_.group)) {
      for_each_outer_term(
          [&] { sweep([&](const Site& site, const Exprs&, const Predicate&) { emitter_.store(site); }); });
      return;
    }
    for (const Variable& loop : nest_.reduced) values_.set(loop, 0);
    builder_.loop(Loop::Unrolled, "row", rows(), [&](const Expr& row) {
      recall(row);
      emitter_.store({at_row(row)(nest_.point)});
    });
  }

  /// Whether the terms of a reduction are slow to compute and needed again, as the exponentials of a softmax
  /// are.
  bool is_worth_keeping(const Value& reduction) const {
    const Value& terms = reduction->operand(0);
    return spreads(problem_.group) && nest_.reduced.size() == 1 && nest_.has_term.always() &&
           problem_.group.points.contains(terms) && terms->is(graph::kElementwise, ir::Scalar::Exp);
  }

  void recall(const Expr& row) {
    for (const auto& [reduction, totals] : finished_)
      emitter_.set_result(reduction, builder_.load({totals, {row, 0}}));
  }

  void for_each_outer_term(const std::function<void()>& body) {
    Variables outer = nest_.reduced;
    std::erase(outer, along_);
    for_each_point(builder_, Loop::Serial, outer, values_, body);
  }

  /// Visits the rows: `vectors_` vectors at a time, then single ones, then one that is masked or steps back.
  void sweep(const Visit& body) {
    const Expr& length = along_.extent();
    const Expr whole = length / width_ * width_;
    const auto visit = [&](const Expr& start, int64_t count, bool is_masked, const Expr& first_new) {
      builder_.loop(Loop::Unrolled, "row", rows(), [&](const Expr& row) {
        recall(row);
        for_each_vector(builder_, start, count, width_, [&](const Lanes& lanes) {
          values_.set(along_, lanes.position);
          for (const auto& [member, terms] : kept_)
            emitter_.set_result(member, builder_.load({terms, {lanes.position}}));
          const Predicate inside{is_masked ? length - 1 - lanes.position : 0};
          body({at_row(row)(nest_.point), lanes.lane, inside}, {row, lanes.position - start},
               {lanes.position - first_new});
        });
      });
    };
    const auto visit_whole = [&](const Expr& start, int64_t count) { visit(start, count, false, start); };
    const int64_t step = width_ * vectors_;
    builder_.loop(Loop::Serial, "step", length / step,
                  [&](const Expr& i) { visit_whole(i * step, vectors_); });
    builder_.loop(Loop::Serial, "rest", length % step / width_,
                  [&](const Expr& i) { visit_whole(length / step * step + i * width_, 1); });
    builder_.when({length % width_ - 1}, [&] {
      builder_.when(
          {choose_tail(problem_, along_).method == Tail::Method::Overlap ? length - width_ : -1},
          [&] { visit(length - width_, 1, false, whole); }, [&] { visit(whole, 1, true, whole); });
    });
  }

  /// Where all the block's rows have all their terms along the vectors' loop, if that is known outside it.
  Predicate meets_no_padding() {
    if (depends_on(nest_.has_term.conditions(), along_)) return {-1};
    Predicate all;
    for (int64_t row = 0; row < rows(); ++row) all.require(nest_.has_term.substitute(at_row(row)));
    return all;
  }

  /// Returns a buffer in which each row starts with its result. The terms go into `terms`, unless that is
  /// null.
  Value reduce(const Value& reduction, const Value& terms) {
    const ir::Scalar combiner = graph::combiner(*reduction);
    const ElementType type = reduction->element();
    Value totals = builder_.buffer(kernel::Memory::Local, {type, {rows(), vectors_ * width_}});
    const auto for_each_total = [&](int64_t count,
                                    const std::function<void(const Expr& row, const Expr& position)>& body) {
      builder_.loop(Loop::Unrolled, "row", rows(), [&](const Expr& row) {
        for_each_vector(builder_, 0, std::max<int64_t>(count / width_, 1), std::min(count, width_),
                        [&](const Lanes& lanes) { body(row, lanes.position); });
      });
    };
    const auto accumulate = [&](bool is_guarded) {
      sweep([&](const Site& site, const Exprs& slot, const Predicate& is_new) {
        Predicate counts = is_guarded ? emitter_.has_term(reduction, site) : Predicate{};
        counts.require(site.inside);
        builder_.when(counts, [&] {
          const Value sum = emitter_.accumulate(reduction, {site.point}, builder_.load({totals, slot}));
          builder_.store({totals, slot}, sum, builder_.mask(is_new));
        });
        if (terms) builder_.store({terms, {values_(along_)}}, emitter_.factor(reduction, 0, site));
      });
    };

    for_each_total(vectors_ * width_, [&](const Expr& row, const Expr& position) {
      builder_.store({totals, {row, position}}, builder_.scalar(type, identity_of(combiner, type)));
    });
    for_each_outer_term(
        [&] { builder_.when(meets_no_padding(), [&] { accumulate(false); }, [&] { accumulate(true); }); });
    for (int64_t half = vectors_ * width_ / 2; half > 0; half /= 2) {
      for_each_total(half, [&](const Expr& row, const Expr& position) {
        const kernel::Place low{totals, {row, position}};
        builder_.store(low, builder_.apply(combiner, {builder_.load(low),
                                                      builder_.load({totals, {row, position + half}})}));
      });
    }
    return totals;
  }

  kernel::Builder& builder_;
  Loop blocks_;
  index::Substitution values_;
  const Problem& problem_;
  const Nest& nest_;
  Emitter emitter_;
  Variable along_;
  std::array<Side, 2> sides_;
  int64_t width_;
  int64_t vectors_;
  /// Each reduction so far, with its totals.
  std::vector<std::pair<Value, Value>> finished_;
  /// Members whose values along the row lie in scratch memory.
  std::vector<std::pair<Value, Value>> kept_;
};

}  // namespace

void emit_rows(const Region& region, const Problem& problem, const Variable& along) {
  RowEmitter(region, problem, along).run();
}

}  // namespace intarsia::schedule::cpu
