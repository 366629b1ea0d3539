#include "kernel/gpu/infer_partitions.h"

#include <algorithm>
#include <ranges>

#include "ir/rewriter.h"
#include "kernel/gpu/partitions.h"
#include "kernel/tile/divergence.h"
#include "kernel/tile/touches.h"
#include "kernel/tile/widen_sums.h"

namespace intarsia::kernel {
namespace {

using Digit = Partition::Digit;

/// One attempt, which ends with partitions for everything or with the fragments that have to go.
class Inference {
 public:
  Inference(const Function& kernel, const machine::Gpu& gpu)
      : gpu_(gpu), thread_(thread_of(kernel)), threads_(constant_value(thread_.extent())) {
    partitions_ = partitions_of(kernel);
    collect(kernel.body, Divergence(kernel));
    for (const Value& gemm : gemms_) seed(*gemm);
    while (assign_next()) {
    }
    // The first misfit may be the cause of all the others.
    for (auto spread = spreads_.begin(); spread != spreads_.end() && misfits_.empty(); ++spread)
      check_loop(*spread);
  }

  const ir::ValueMap<Partition>& partitions() const { return partitions_; }
  const std::unordered_set<Value>& misfits() const { return misfits_; }

 private:
  void collect(const Block& block, const Divergence& divergence) {
    for (const Value& op : block) {
      if (op->is(kGemm)) {
        gemms_.push_back(op);
      } else if (op->is(kSpread)) {
        spreads_.push_back(op);
        std::ranges::copy_if(touches(op->regions[0]), std::back_inserter(uses_[op]),
                             [](const Touch& touch) { return touch.memory() == Memory::Fragment; });
      } else if (!op->regions.empty()) {
        for (const Block& region : op->regions) collect(region, divergence);
      } else if (!op->operands.empty() && op->operands[0].map &&
                 op->operand(0)->is(kBuffer, Memory::Fragment)) {
        // Outside a loop any thread may want any element.
        const bool is_scalar =
            product(op->operand(0)->shape()) == 1 && (op->is(kLoad) || !divergence.varies(op));
        require(op->operand(0),
                is_scalar ? std::optional(Partition{{{Partition::kReplica, threads_}}}) : std::nullopt);
      }
    }
  }

  void require(const Value& fragment, const std::optional<Partition>& partition) {
    if (!partition || partitions_.emplace(fragment, *partition).first->second != *partition)
      misfits_.insert(fragment);
  }

  void seed(const Op& gemm) {
    // Sums that become the next product's factor must stay in their warp.
    const bool has_chain = std::ranges::any_of(
        gemms_, [](const Value& each) { return each->operand(1)->variant == Memory::Fragment; });
    const auto policy = has_chain ? WarpPolicy::FullRow : gemm.variant.as<WarpPolicy>();
    const Partition& sums =
        partitions_.emplace(gemm.operand(0), product_layouts(gemm, gpu_, threads_, policy)[0].c)
            .first->second;
    const ProductLayout layout = product_layout(gemm, gpu_, sums);
    sums_.insert(gemm.operand(0));
    for (const size_t operand : {1, 2}) {
      if (gemm.operand(operand)->variant == Memory::Fragment)
        require(gemm.operand(operand), layout.of_factor(gemm, operand));
    }
  }

  /// The partition of a loop that follows a fragment's, and the loop's axes that are not among the
  /// subscripts.
  std::pair<std::optional<Partition>, std::vector<int>> follow(const Op& spread, const Touch& use) const {
    if (!partitions_.contains(use.buffer())) return {};
    const Variables axes = index::make_axes(use.buffer()->shape());
    Exprs point;
    std::vector<int> missing;
    for (const Variable& axis : spread.axes) {
      const auto found = std::ranges::find(use.subscripts(), Expr(axis));
      if (found == use.subscripts().end() && axis.extent() != 1)
        missing.push_back(static_cast<int>(point.size()));
      point.push_back(found == use.subscripts().end() ? Expr(0) : axes[found - use.subscripts().begin()]);
    }
    return {partitions_.at(use.buffer()).project(axes, point), missing};
  }

  /// Whatever else happens, the sums of a product or a reduction should stay in registers.
  int priority(const Touch& use) const { return sums_.contains(use.buffer()) ? 2 : use.writes(); }

  bool assign_next() {
    Value largest;
    const auto size = [&](const Value& spread) {
      return std::pair(!uses_.at(spread).empty(), product(extents(spread->axes)).range().high);
    };
    for (const Value& spread : spreads_) {
      if (partitions_.contains(spread)) continue;
      std::ranges::stable_sort(uses_.at(spread), std::greater(),
                               [&](const Touch& use) { return priority(use); });
      for (const Touch& use : uses_.at(spread)) {
        const auto [partition, missing] = follow(*spread, use);
        if (partition && missing.empty()) return assign(spread, *partition);
      }
      if (!largest || size(spread) > size(largest)) largest = spread;
    }
    return largest && assign(largest, guess(largest));
  }

  /// The replicas of a smaller fragment are free to run along an axis that it lacks.
  Partition guess(const Value& spread) const {
    for (const Touch& use : uses_.at(spread)) {
      auto [partition, missing] = follow(*spread, use);
      if (!partition || missing.size() == spread->axes.size()) continue;
      int64_t weight = 1;
      for (Digit& digit : std::views::reverse(partition->threads)) {
        if (digit.axis == Partition::kReplica)
          digit = {missing.back(), digit.extent, std::exchange(weight, weight * digit.extent)};
      }
      return *partition;
    }
    return coalesced_partition(*spread, threads_);
  }

  bool assign(const Value& spread, const Partition& partition) {
    partitions_[spread] = partition;
    for (const Touch& use : uses_.at(spread)) {
      if (use.op->is(kAccumulate)) sums_.insert(use.buffer());
      if (const auto projected = partition.project(spread->axes, use.subscripts()))
        partitions_.emplace(use.buffer(), *projected);
    }
    return true;
  }

  /// Whether all the replicas of an element are in threads that have the same `point`.
  bool replicas_agree(const Partition& fragment, const Exprs& point) const {
    Expr thread;
    Variables replicas;
    for (const Digit& digit : fragment.threads) {
      const Variable value(fmt::format("digit{}", &digit - fragment.threads.data()), digit.extent);
      thread = thread * digit.extent + value;
      if (digit.axis == Partition::kReplica) replicas.push_back(value);
    }
    const Exprs spelled = index::Substitution(thread_, thread)(point);
    return std::ranges::none_of(replicas,
                                [&](const Variable& replica) { return depends_on(spelled, replica); });
  }

  void check_loop(const Value& spread) {
    const Partition& loop = partitions_.at(spread);
    const Exprs point =
        loop.element(thread_, index::to_exprs(index::make_axes(loop.register_shape(extents(spread->axes)))));
    // Replicas all run the body, so none may read what another writes.
    const std::vector<Touch> all = touches(spread->regions[0]);
    const auto any_public = [&](bool (Touch::*does)() const) {
      return std::ranges::any_of(all,
                                 [&](const Touch& touch) { return touch.is_public() && (touch.*does)(); });
    };
    const bool may_write =
        loop.is_first_replica(thread_).always() || !any_public(&Touch::reads) || !any_public(&Touch::writes);
    for (const Touch& use : uses_.at(spread)) {
      const auto fragment = partitions_.find(use.buffer());
      const Exprs element = index::Substitution(spread->axes, point)(use.subscripts());
      const auto is_at_hand = [&](const Partition& own) {
        return own == loop.project(spread->axes, use.subscripts()) ||
               (own.holds(thread_, element) && !depends_on(own.register_of(element), thread_));
      };
      const bool fits =
          fragment != partitions_.end() && !use.op->is(kAtomic) &&
          product(extents(spread->axes)).is_constant() && is_at_hand(fragment->second) &&
          (!use.writes() ||
           (may_write && replicas_agree(fragment->second, use.op->is(kAccumulate) ? element : point)));
      if (!fits) misfits_.insert(use.buffer());
    }
  }

  const machine::Gpu& gpu_;
  Variable thread_;
  int64_t threads_;
  Values gemms_, spreads_;
  ir::ValueMap<std::vector<Touch>> uses_;  ///< Of fragments, by each loop.
  std::unordered_set<Value> sums_, misfits_;
  ir::ValueMap<Partition> partitions_;  ///< Of fragments and of loops.
};

Function move_to_shared(const Function& kernel, const std::unordered_set<Value>& fragments) {
  Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    Op op = rewriter.translate(*old);
    if (fragments.contains(old)) {
      op.variant = Memory::Shared;
      Value shared = builder.add(std::move(op));
      if (shared->rank() > 1) builder.add({.def = &kSwizzle, .operands = {{shared}}});
      return shared;
    }
    if (op.operands.empty() || !fragments.contains(old->operand(0)))
      return rewriter.add(std::move(op), old->regions);
    if (op.is(kAccumulate))
      return builder.atomic(op.variant.as<Scalar>(), {op.operand(0), op.map(0).results}, op.operand(1),
                            mask_of(op));
    if (op.is(kGemm)) add_staged(builder, op);
    return op.is(kGemm) || op.is(kPartition) ? nullptr : builder.add(std::move(op));
  });
}

}  // namespace

Function infer_partitions(const Function& kernel, const machine::Gpu& gpu) {
  const Inference inference(kernel, gpu);
  if (!inference.misfits().empty()) return infer_partitions(move_to_shared(kernel, inference.misfits()), gpu);
  Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    const auto found = inference.partitions().find(old);
    if (found == inference.partitions().end())
      return old->is(kPartition) || old->is(kBuffer, Memory::Fragment) ? nullptr : rewriter.copy(old);
    Op op = rewriter.translate(*old);
    if (op.is(kSpread)) op.payload = found->second.to_string();
    Value result = rewriter.add(std::move(op), old->regions);
    if (result->is(kBuffer))
      builder.add({.def = &kPartition, .operands = {{result}}, .payload = found->second.to_string()});
    return result;
  });
}

}  // namespace intarsia::kernel
