#include "kernel/gpu/pipeline.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "kernel/builder.h"
#include "kernel/gpu/ops.h"
#include "kernel/gpu/partitions.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

struct Stages {
  int64_t count;
  /// The copies, with the ops of the iteration that they may need.
  Block ahead;
  /// The gemms, if they are all the rest and can run asynchronously too.
  Block products;
};

/// Whether an op gives the same result in an earlier iteration, if all that it uses does.
bool may_run_early(const Op& op) {
  return op.regions.empty() &&
         (op.is(kBind) || (!op.def->has_effect && (!op.is(kLoad) || is_read_only(*op.operand(0)))));
}

class Pipeliner {
 public:
  Pipeliner(const Function& kernel, const machine::Gpu& gpu, int64_t most_stages)
      : builder_(kernel), gpu_(gpu), all_(touches(kernel.body)), changing_(changing_variables(kernel)) {
    partitions_ = partitions_of(kernel);
    ir::for_each_op(kernel.body, [&](const Value& op) {
      if (op->is(kPipeline)) plan(op, std::min(constant_value(op->get<Expr>()), most_stages));
    });
  }

  Function run(const Function& kernel) {
    return rewrite(kernel, builder_, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
      if (plans_.contains(old)) return emit(rewriter, *old, plans_.at(old));
      if (is_behind_ && copies_.contains(old)) return nullptr;
      if (old->is(kBind)) return rewriter.declare_anew(*old);
      Op op = rewriter.translate(*old);
      if (op.is(kPipeline)) op = {&kFor, Loop::Serial, {}, op.axes};
      if (depths_.contains(old)) {
        op.type.shape.insert(op.type.shape.begin(), depths_.at(old));
        op.payload = Layout::row_major(op.rank());
      }
      for (size_t i = 0; i < op.operands.size(); ++i) {
        std::optional<IndexMap>& map = op.operands[i].map;
        if (map && depths_.contains(old->operand(i)))
          map->results.insert(map->results.begin(), step_ % depths_.at(old->operand(i)));
      }
      return rewriter.add(std::move(op), old->regions);
    });
  }

 private:
  /// The buffer that a statement fills with the same elements each time, if that is all it does, and only
  /// later statements of the loop read it.
  Value filled_by(const Op& loop, Block::const_iterator statement) const {
    const Op& copy = **statement;
    if (!copy.is(kSpread) || copy.regions[0].empty()) return nullptr;
    const Value& store = copy.regions[0].back();
    if (!store->is(kStore) || mask_of(*store) || store->operand(0)->variant != Memory::Shared) return nullptr;

    const auto is_steady = [&](const Variable& v) {
      return std::ranges::contains(copy.axes, v) || !std::ranges::contains(changing_, v);
    };
    const std::vector<Touch> later = touches({statement + 1, loop.regions[0].end()});
    const auto is_fine = [&](const Touch& touch) {
      return touch.buffer() != store->operand(0) || touch.op == store ||
             (!touch.writes() && std::ranges::contains(later, touch.op, &Touch::op));
    };
    const bool reads_inputs = std::ranges::all_of(touches(copy.regions[0]), [&](const Touch& touch) {
      return touch.op == store || is_read_only(*touch.buffer());
    });
    // Its readers keep the buffer's memory from being reused while a copy is under way.
    return reads_inputs && std::ranges::contains(later, store->operand(0), &Touch::buffer) &&
                   std::ranges::all_of(free_variables(*store), is_steady) &&
                   std::ranges::all_of(free_variables(copy), is_steady) && std::ranges::all_of(all_, is_fine)
               ? store->operand(0)
               : nullptr;
  }

  void plan(const Value& loop, int64_t count) {
    const Block& body = loop->regions[0];
    if (count < 2 || any_op(body, [](const Value& op) { return op->is(kPipeline); })) return;
    Stages stages{count};
    Block late;
    bool has_copies = false;
    const auto needs_late = [&](const Value& op) {
      return std::ranges::any_of(late, [&](const Value& other) {
        return std::ranges::contains(op->operands, other, &ir::Operand::value) ||
               (other->is(kBind) && std::ranges::contains(free_variables(*op), other->axes[0]));
      });
    };
    for (auto op = body.begin(); op != body.end(); ++op) {
      const Value buffer = filled_by(*loop, op);
      const bool is_early = (buffer || may_run_early(**op)) && !any_op({*op}, needs_late);
      (is_early ? stages.ahead : late).push_back(*op);
      if (!is_early || !buffer) continue;
      copies_.insert(*op);
      has_copies = true;
      depths_[buffer] = count;
    }
    const auto is_asynchronous = [&](const Value& op) {
      return op->is(kGemm) && op->operand(1)->variant == Memory::Shared &&
             product_layout(*op, gpu_, partitions_.at(op->operand(0))).is_grouped;
    };
    if (std::ranges::all_of(late, is_asynchronous)) stages.products = late;
    if (has_copies) plans_[loop] = std::move(stages);
  }

  Value emit(ir::Rewriter& rewriter, const Op& loop, const Stages& stages) {
    const Expr length = rewriter.substitution()(loop.axes[0].extent());
    const auto run_at = [&](const Expr& step, bool is_behind) {
      std::tie(step_, is_behind_) = std::tuple(step, is_behind);
      rewriter.rewrite_at(loop.axes, Exprs{step}, is_behind ? loop.regions[0] : stages.ahead);
    };
    const auto start_copies = [&](const Expr& step) {
      builder_.add({.def = &kAsync, .regions = {builder_.region([&] {
                                      builder_.when({length - 1 - step}, [&] { run_at(step, false); });
                                    })}});
    };
    const auto wait_for_products = [&](int64_t left) {
      Op wait{.def = &kWait, .variant = Work::Products, .payload = Expr(left)};
      for (const Value& gemm : stages.products) wait.operands.push_back({rewriter[gemm->operand(0)]});
      builder_.add(std::move(wait));
    };
    // Products that stay under way keep the matrix units busy across the barrier, and hold a stage of their
    // own.
    const int64_t lag = !stages.products.empty() && stages.count > 3;
    const int64_t lead = stages.count - 1 - lag;
    builder_.add({.def = &kBarrier});
    builder_.loop(Loop::Unrolled, "stage", lead, start_copies);
    builder_.loop(Loop::Serial, "step", length, [&](const Expr& step) {
      builder_.add({.def = &kWait, .payload = Expr(lead - 1)});
      builder_.add({.def = &kBarrier});
      if (!stages.products.empty())
        builder_.add({.def = &kAsync, .variant = Work::Products, .regions = {builder_.region([&] {
                                                                   run_at(step, true);
                                                                 })}});
      start_copies(step + lead);
      if (stages.products.empty()) return run_at(step, true);
      // With the last wait after the loop, NVIDIA's assembler would serialise the products.
      builder_.when(
          {lag > 0 ? length - 2 - step : 0}, [&] { wait_for_products(lag); }, [&] { wait_for_products(0); });
    });

    if (!stages.products.empty()) builder_.add({.def = &kBarrier});
    return nullptr;
  }

  Builder builder_;
  const machine::Gpu& gpu_;
  std::vector<Touch> all_;
  Variables changing_;
  ir::ValueMap<Partition> partitions_;
  ir::ValueMap<Stages> plans_;
  /// The number of stages of each buffer that has them, and the copies that fill those.
  ir::ValueMap<int64_t> depths_;
  std::unordered_set<Value> copies_;
  /// The iteration that is being written, and whether that is all but its copies.
  Expr step_;
  bool is_behind_ = false;
};

}  // namespace

Function pipeline(const Function& kernel, const machine::Gpu& gpu, int64_t most_stages) {
  return Pipeliner(kernel, gpu, most_stages).run(kernel);
}

}  // namespace intarsia::kernel
