#include "kernel/cpu/loop_threads.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "kernel/builder.h"
#include "kernel/rearrange.h"
#include "kernel/tile/divergence.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

/// A longer loop runs outside the loop over threads, whose accesses are then more likely to be consecutive.
constexpr int64_t kLongestInnerLoop = 16;
constexpr int64_t kMostStackBytes = 4096;

/// Wraps the stretches, in loops whose one axis is the thread. Values may then be used outside their region.
class StretchFinder {
 public:
  explicit StretchFinder(const Function& kernel) : divergence_(kernel), thread_(thread_of(kernel)) {}

  const Divergence& divergence() const { return divergence_; }

  /// `binds` are the earlier ones in scope that differ between threads. Each loop that uses one repeats it.
  Block wrap(const Block& block, Block binds) const {
    Block result;
    Block stretch;
    const auto end_stretch = [&] {
      if (stretch.empty()) return;
      result.push_back(with_binds({.def = &kSpread,
                                   .axes = {thread_},
                                   .payload = std::string(),
                                   .regions = {stretch},
                                   .origins = stretch[0]->origins},
                                  binds));
      std::ranges::copy_if(std::exchange(stretch, {}), std::back_inserter(binds),
                           [](const Value& op) { return op->is(kBind); });
    };
    for (const Value& op : block) {
      if (divergence_.varies(op) ? !op->is(kBuffer) : stays_inside(op)) {
        stretch.push_back(op);
        continue;
      }
      const auto is_written = [&](const Touch& touch) {
        return touch.writes() && touch.buffer() == op->operand(0);
      };
      const bool may_go_first = op->is(kLoad)
                                    ? std::ranges::none_of(touches(stretch), is_written)
                                    : op->is(kBind) || (!op->def->has_effect && op->regions.empty());
      if (!may_go_first) end_stretch();
      if (op->regions.empty()) {
        result.push_back(op);
        continue;
      }
      Op copy = *op;
      for (Block& region : copy.regions) region = op->is(kSpread) ? region : wrap(region, binds);
      result.push_back(with_binds(std::move(copy), op->is(kSpread) ? binds : Block{}));
    }
    end_stretch();
    return result;
  }

 private:
  /// Whether a loop that all threads take alike is short, and only does work of their own.
  bool stays_inside(const Value& op) const {
    const bool is_short =
        op->is(kFor, Loop::Vectorized) || (op->is(kFor) && op->variant != Loop::Parallel &&
                                           op->axes[0].extent().range().high <= kLongestInnerLoop);
    return is_short && !any_op(op->regions[0], [&](const Value& inner) {
             return is_collective(*inner) || (is_update(*inner) && !divergence_.varies(inner));
           });
  }

  static Value with_binds(Op op, const Block& binds) {
    for (const Value& bind : binds) {
      const auto uses = [&](const Value& inner) {
        return std::ranges::contains(free_variables(*inner), bind->axes[0]);
      };
      if (any_op(op.regions[0], uses)) op.regions[0].insert(op.regions[0].begin(), bind);
    }
    return std::make_shared<const Op>(std::move(op));
  }

  Divergence divergence_;
  Variable thread_;
};

/// The values that are used outside the spread loop that defines them.
std::unordered_set<Value> find_escapes(const Function& kernel) {
  ir::ValueMap<Value> homes;
  std::unordered_set<Value> escapes;
  ir::for_each_op(kernel.body, [&](const Value& spread) {
    if (!spread->is(kSpread)) return;
    ir::for_each_op(spread->regions[0], [&](const Value& op) {
      homes.emplace(op, spread);
      for (const ir::Operand& operand : op->operands) {
        if (homes.contains(operand.value) && homes.at(operand.value) != spread) escapes.insert(operand.value);
      }
    });
  });
  return escapes;
}

class ThreadRemover {
 public:
  explicit ThreadRemover(const Function& kernel)
      : builder_(kernel), thread_(thread_of(kernel)), stretches_(kernel) {
    ir::for_each_op(kernel.body, [&](const Value& op) {
      if (!op->is(kFor, Loop::Vectorized)) return;
      for (const Touch& touch : touches(op->regions[0])) has_own_lanes_.insert(touch.buffer());
    });
  }

  Function run(Function kernel) {
    kernel.body = stretches_.wrap(kernel.body, {});
    escapes_ = find_escapes(kernel);
    return rewrite(kernel, builder_, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
      if (old->is(kThread) || old->is(kBarrier) || old->is(kPartition) || old->is(kRaster)) return nullptr;
      Op op = rewriter.translate(*old);
      if (op.is(kPipeline)) op = {&kFor, Loop::Serial, {}, op.axes};
      if (op.is(kBuffer)) move_buffer(old, op);
      if (op.is(kSpread)) enter(rewriter, op);
      for (size_t i = 0; i < op.operands.size(); ++i) pass_on(old->operand(i), op.operands[i]);
      Value result = rewriter.add(std::move(op), old->regions);
      if (escapes_.contains(old)) {
        spills_[old] = builder_.top_buffer(Memory::Scratch, {old->element(), {thread_.extent()}});
        builder_.store({spills_[old], {own_thread_}}, result);
        fresh_.insert(old);
      }
      return result;
    });
  }

 private:
  void enter(ir::Rewriter& rewriter, Op& spread) {
    if (spread.axes == Variables{thread_}) spread.axes[0] = builder_.fresh_variable("t", thread_.extent());
    own_thread_ = spread.axes.empty() ? 0 : spread.axes.back() % thread_.extent();
    rewriter.substitution().set(thread_, own_thread_);
    fresh_.clear();
  }

  /// The threads are innermost, where a vector of them is consecutive, unless each has vectors of its own.
  void add_thread_axis(const Value& buffer, Exprs& axes, const Expr& thread) const {
    axes.insert(has_own_lanes_.contains(buffer) ? axes.begin() : axes.end(), thread);
  }

  void move_buffer(const Value& old, Op& buffer) const {
    if (is_argument(buffer)) return;
    const bool varies = stretches_.divergence().varies(old);
    if (varies) add_thread_axis(old, buffer.type.shape, thread_.extent());
    buffer.payload = Layout::row_major(buffer.rank());
    const bool is_flag = buffer.variant == Memory::Local && buffer.element() == ElementType::Bool &&
                         product(old->shape()) == 1;
    if (!is_flag && (varies || buffer.variant != Memory::Local ||
                     byte_size(buffer.element(), constant_value(product(buffer.shape()))) > kMostStackBytes))
      buffer.variant = Memory::Scratch;
  }

  void pass_on(const Value& old, ir::Operand& operand) {
    if (old->is(kBuffer) && stretches_.divergence().varies(old))
      add_thread_axis(old, operand.map->results, own_thread_);
    if (spills_.contains(old) && !fresh_.contains(old))
      operand.value = builder_.load({spills_.at(old), {own_thread_}});
  }

  Builder builder_;
  Variable thread_;
  StretchFinder stretches_;
  std::unordered_set<Value> has_own_lanes_, escapes_;
  ir::ValueMap<Value> spills_;
  /// In the current spread loop: the thread that an iteration stands for, and the spilled values that it
  /// defines.
  Expr own_thread_;
  std::unordered_set<Value> fresh_;
};

}  // namespace

Function loop_threads(const Function& kernel) { return ThreadRemover(kernel).run(kernel); }

}  // namespace intarsia::kernel
