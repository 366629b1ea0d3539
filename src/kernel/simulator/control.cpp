// The ops that decide which threads run what, and those that declare index variables.

#include <algorithm>

#include "kernel/simulator/instructions.h"
#include "kernel/simulator/site.h"

namespace intarsia::kernel::simulator {
namespace {

using Opcode = Indices::Opcode;

/// Those of `threads` for which `keep` holds, in `storage`, which `threads` may already refer to.
template <class Keep>
Threads filter(Threads threads, std::vector<int>& storage, const Keep& keep) {
  if (storage.size() < threads.size()) storage.resize(threads.size());
  size_t count = 0;
  for (const int thread : threads) {
    if (keep(thread)) storage[count++] = thread;
  }
  return Threads(storage).first(count);
}

/// Whether each iteration of a loop is a block of a kernel in tile form.
bool iterates_blocks(const State& state, const Op& loop) {
  const auto is_parallel = [](const Value& op) { return op->is(kFor, Loop::Parallel); };
  return state.has_threads && !state.is_gpu && loop.is(kFor, Loop::Parallel) &&
         std::ranges::none_of(loop.regions[0], is_parallel);
}

/// The counter is the same in all threads. One whose extent is smaller leaves earlier.
Instruction prepare_loop(State& state, const Value& op) {
  const Column* extent = state.indices.of(op->axes[0].extent());
  Column* counter = state.indices.input();
  state.indices.define(op->axes[0], counter);
  return [&state, extent, counter, is_block = iterates_blocks(state, *op),
          body = prepare(state, op->regions[0]), storage = std::vector<int>()]() mutable {
    Threads threads = state.active;
    for (int64_t i = 0;; ++i) {
      if (i >= extent->low)
        threads = filter(threads, storage, [&](int thread) { return i < extent->at(thread); });
      if (threads.empty()) return;
      if (is_block) state.memory.forget_block();
      state.indices.set(counter, i);
      state.run(body, threads);
    }
  };
}

Instruction prepare_spread(State& state, const Value& op) {
  Indices& indices = state.indices;
  const Column* count = indices.of(product(extents(op->axes)));
  Column* first = indices.input();
  indices.define(op->axes, indices.combine(Opcode::Add, first, indices.thread_numbers(state.threads)));
  return [&state, count, first, body = prepare(state, op->regions[0])] {
    state.require_block();
    for (int64_t done = 0; done < count->at(0); done += state.threads) {
      state.indices.set(first, done);
      state.run(body, state.active.first(std::min<int64_t>(state.threads, count->at(0) - done)));
    }
  };
}

Instruction prepare_if(State& state, const Value& op) {
  const Register* condition = state.register_of(op->operand(0));
  std::array sides{prepare(state, op->regions[0]), prepare(state, op->regions[1])};
  return [&state, condition, sides = std::move(sides), storage = std::vector<int>()]() mutable {
    for (const bool side : {false, true}) {
      const auto takes_side = [&](int thread) {
        return (state.decide(condition->at(thread), thread) == 0) == side;
      };
      state.run(sides[side], filter(state.active, storage, takes_side));
    }
  };
}

Instruction prepare_while(State& state, const Value& op) {
  Site flag(state, *op, 0);
  return [&state, flag = std::move(flag), body = prepare(state, op->regions[0]),
          storage = std::vector<int>()]() mutable {
    const auto goes_on = [&](int thread) {
      return state.decide(flag.read({thread, 0, flag.address(thread)}), thread) != 0;
    };
    for (Threads threads = state.active; !threads.empty();) {
      threads = filter(threads, storage, goes_on);
      state.run(body, threads);
    }
  };
}

Instruction prepare_barrier(State& state, const Value&) {
  return [&state] {
    state.require_block();
    ++state.epoch;
    state.report.barriers += state.is_gpu;
  };
}

Instruction prepare_thread(State& state, const Value& op) {
  state.indices.define(op->axes[0], state.indices.thread_numbers(state.threads));
  return {};
}

Instruction prepare_block(State& state, const Value& op) {
  state.blocks = state.indices.fixed(op->axes[0].extent());
  Column* number = state.indices.input();
  state.indices.define(op->axes[0], number);
  return [&state, number] { state.indices.set(number, state.block); };
}

Instruction prepare_resumed(State& state, const Value& op) {
  state.indices.define(op->axes[0], state.indices.constant(0));
  return {};
}

Instruction prepare_let(State& state, const Value& op) {
  const Column* extent = state.indices.of(op->axes[0].extent());
  const Column* value = state.indices.of(op->get<Expr>());
  state.indices.define(op->axes[0], value);
  return [&state, extent, value] {
    if (value->low >= 0 && value->high < extent->low) return;
    for (const int thread : state.active) {
      check(value->at(thread) >= 0 && value->at(thread) < extent->at(thread), "the value is out of range");
    }
  };
}

Instruction prepare_bind(State& state, const Value& op) {
  const Register* source = state.register_of(op->operand(0));
  const Register* mask = state.register_of(mask_of(*op));
  const Column* extent = state.indices.of(op->axes[0].extent());
  Column* bound = state.indices.input(state.threads, source->lanes);
  state.indices.define(op->axes[0], bound);
  return [=, &state, &fault = op->get<std::string>(), encoding = Encoding(op->operand(0)->element())] {
    state.for_each_lane(source->lanes, [&](int thread, int lane) {
      int64_t& value = bound->values[thread * source->lanes + lane];
      value = 0;
      if (mask && state.decide(mask->at(thread, lane), thread) == 0) return;
      value = encoding.decode(state.decide(source->at(thread, lane), thread)).integer;
      if (value >= 0 && value < extent->at(thread)) return;
      check(!fault.empty(), "the value {} is out of range", value);
      throw InvalidInput(fault);
    });
    state.indices.update(bound);
  };
}

Instruction ignore(State&, const Value&) { return {}; }

constexpr auto kRules = std::to_array<Rule>({
    {&kFor, prepare_loop},
    {&kPipeline, prepare_loop},
    {&kSpread, prepare_spread},
    {&kIf, prepare_if},
    {&kWhile, prepare_while},
    {&kBarrier, prepare_barrier},
    {&kThread, prepare_thread},
    {&kBlock, prepare_block},
    {&kResumed, prepare_resumed},
    {&kLet, prepare_let},
    {&kBind, prepare_bind},
    // Hints, which change no result.
    {&kPrefetch, ignore},
    {&kPartition, ignore},
    {&kSwizzle, ignore},
    {&kRaster, ignore},
});

}  // namespace

std::span<const Rule> control_rules() { return kRules; }

}  // namespace intarsia::kernel::simulator
