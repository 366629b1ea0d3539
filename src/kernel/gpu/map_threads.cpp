#include "kernel/gpu/map_threads.h"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>

#include "ir/rewriter.h"
#include "kernel/gpu/multiply.h"
#include "kernel/gpu/ops.h"
#include "kernel/gpu/place_shared.h"
#include "kernel/tile/divergence.h"
#include "kernel/tile/touches.h"
#include "support/arithmetic.h"

namespace intarsia::kernel {
namespace {

/// How many others' parts of a sum a thread reads between two barriers, if it has the choice.
constexpr int64_t kMostPartners = 16;

/// Threads whose numbers differ in one digit.
struct Partners {
  int64_t stride, count;
};

class ThreadMapper {
 public:
  ThreadMapper(const Function& kernel, const machine::Gpu& gpu)
      : gpu_(gpu),
        builder_(kernel),
        divergence_(kernel),
        thread_(thread_of(kernel)),
        registers_(builder_, thread_),
        shared_end_(shared_bytes(kernel)) {
    partitions_ = partitions_of(kernel);
  }

  Function run(const Function& kernel) {
    return rewrite(kernel, builder_, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
      if (old->is(kBuffer, Memory::Fragment)) return registers_.allocate(partitions_.at(old), old->type);
      if (old->is(kSpread)) spread(rewriter, *old);
      if (old->is(kGemm))
        multiply(builder_, registers_, rewriter.translate(*old), gpu_, async_gemms_.contains(old));
      if (old->is(kAsync, Work::Products))
        async_gemms_.insert(old->regions[0].begin(), old->regions[0].end());
      if (old->is(kSpread) || old->is(kGemm) || old->is(kPartition)) return nullptr;
      Op op = rewriter.translate(*old);
      if (op.is(kFor, Loop::Serial) && indexes_registers(*old)) op.variant = Loop::Unrolled;
      if ((is_access(op) || op.is(kAccumulate)) && registers_.is_partitioned(op.operand(0))) {
        op.operands[0].map->results = registers_.place(op.operand(0), op.map(0).results).subscripts;
      } else if (is_update(op) && op.operand(0)->variant != Memory::Local) {
        add_mask(op, divergence_.varies(old) ? stores_ : Predicate{-thread_});
      }
      return rewriter.add(std::move(op), old->regions);
    });
  }

 private:
  /// Only a constant subscript leaves a local buffer in registers.
  static bool indexes_registers(const Op& loop) {
    constexpr int64_t kMostTrips = 64;
    return loop.axes[0].extent().as_constant().value_or(kMostTrips + 1) <= kMostTrips &&
           std::ranges::any_of(touches(loop.regions[0]), [&](const Touch& touch) {
             return (touch.memory() == Memory::Local || touch.memory() == Memory::Fragment) &&
                    depends_on(touch.subscripts(), loop.axes[0]);
           });
  }

  void add_mask(Op& update, const Predicate& predicate) {
    const Value mask = builder_.both(builder_.mask(predicate), mask_of(update));
    update.operands.resize(2);
    if (mask) update.operands.push_back({mask});
  }

  void spread(ir::Rewriter& rewriter, const Op& loop) {
    const Partition partition = Partition::parse(loop.get<std::string>());
    const std::vector<Touch> all = touches(loop.regions[0]);
    const bool needs_replicas = std::ranges::any_of(
        all, [](const Touch& touch) { return touch.writes() && touch.memory() == Memory::Fragment; });
    const Predicate is_first = partition.is_first_replica(thread_);
    stores_ = needs_replicas ? is_first : Predicate{};
    builder_.when(needs_replicas ? Predicate{} : is_first, [&] {
      registers_.for_each_element(partition, extents(rewriter.translate(loop).axes), [&](const Exprs& point) {
        rewriter.rewrite_at(loop.axes, point, loop.regions[0]);
      });
    });
    stores_ = {};
    for (const Touch& touch : all) {
      if (touch.op->is(kAccumulate))
        join_sums(rewriter[touch.buffer()], touch.op->variant.as<Scalar>(),
                  find_partners(partition, loop.axes, touch.subscripts()));
    }
  }

  /// The threads that differ along the axes of a loop that a sum does not move with, nearest first.
  std::vector<Partners> find_partners(const Partition& partition, const Variables& axes,
                                      const Exprs& subscripts) const {
    std::vector<Partners> found;
    int64_t stride = 1;
    for (const auto& digit : std::views::reverse(partition.threads)) {
      const bool is_summed = digit.axis != Partition::kReplica && !depends_on(subscripts, axes[digit.axis]);
      for (int64_t left = digit.extent; left > 1;) {
        int64_t count = left % 2 == 0 && is_in_warp({stride, 2}) ? 2 : std::min(left, kMostPartners);
        while (left % count != 0) --count;
        if (count == 1) count = left;
        if (is_summed) found.push_back({stride, count});
        stride *= count;
        left /= count;
      }
    }
    return found;
  }

  bool is_in_warp(const Partners& partners) const {
    return partners.count == 2 && std::has_single_bit<uint64_t>(partners.stride) &&
           partners.stride < gpu_.warp && thread_.extent() % gpu_.warp == 0;
  }

  void join_sums(const Value& local, Scalar function, const std::vector<Partners>& rounds) {
    if (rounds.empty()) return;
    builder_.loop(Loop::Unrolled, "r", local->shape()[0], [&](const Expr& position) {
      Value total = builder_.load({local, {position}});
      for (const Partners& partners : rounds) {
        total = is_in_warp(partners) ? join_in_warp(total, function, partners)
                                     : join_through_memory(total, function, partners);
      }
      builder_.store({local, {position}}, total);
    });
  }

  Value join_in_warp(const Value& part, Scalar function, const Partners& pair) {
    const Value other = builder_.add(
        {.def = &kExchange, .type = part->type, .operands = {{part}}, .payload = Expr(pair.stride)});
    return builder_.apply(function, {part, other});
  }

  /// All the partners add in the same order, and so get the same bits.
  Value join_through_memory(const Value& part, Scalar function, const Partners& partners) {
    Value& board = boards_[part->element()];
    if (!board) {
      board = builder_.at_top([&] {
        add_placed(builder_,
                   {.def = &kBuffer,
                    .variant = Memory::Shared,
                    .type = {part->element(), {thread_.extent()}},
                    .payload = Layout::row_major(1)},
                   shared_end_);
      });
      shared_end_ +=
          round_up(byte_size(part->element(), constant_value(thread_.extent())), machine::Gpu::kWidestAccess);
    }
    builder_.store({board, {thread_}}, part);
    builder_.add({.def = &kBarrier});
    const Expr first = thread_ - thread_ / partners.stride % partners.count * partners.stride;
    Value total = builder_.load({board, {first}});
    for (int64_t i = 1; i < partners.count; ++i)
      total = builder_.apply(function, {total, builder_.load({board, {first + i * partners.stride}})});
    builder_.add({.def = &kBarrier});
    return total;
  }

  const machine::Gpu& gpu_;
  Builder builder_;
  Divergence divergence_;
  Variable thread_;
  Registers registers_;
  ir::ValueMap<Partition> partitions_;
  std::unordered_set<Value> async_gemms_;
  /// The threads that make the stores of the current loop.
  Predicate stores_;
  /// Shared memory in which threads post their parts of sums.
  std::map<ElementType, Value> boards_;
  int64_t shared_end_;
};

}  // namespace

Function map_threads(const Function& kernel, const machine::Gpu& gpu) {
  return ThreadMapper(kernel, gpu).run(kernel);
}

}  // namespace intarsia::kernel
