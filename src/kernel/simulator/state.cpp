#include "kernel/simulator/state.h"

#include <algorithm>
#include <numeric>

#include "ir/text.h"

namespace intarsia::kernel::simulator {

State::State(const Function& kernel, std::span<const Tensor> arguments, std::span<const int64_t> sizes)
    : kernel(kernel),
      has_threads(!kernel.find(kThread).empty()),
      is_gpu(!kernel.find(kBlock).empty()),
      threads(has_threads ? constant_value(thread_of(kernel).extent()) : 1),
      all_threads(threads),
      memory(arguments, threads, is_gpu),
      copies(threads) {
  std::ranges::iota(all_threads, 0);
  check(sizes.size() == kernel.sizes.size(), "the kernel takes {} sizes", kernel.sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i)
    indices.define(kernel.sizes[i].symbol, indices.constant(sizes[i]));
}

void State::run(const Program& program, Threads subset) {
  if (subset.empty()) return;
  const Threads outer = std::exchange(active, subset);
  const OpId parent = current;
  for (const auto& [op, instruction] : program) {
    current = op;
    instruction();
  }
  active = outer;
  current = parent;
}

void State::start_block(int64_t number) {
  for (const int thread : all_threads) {
    finish_copies(thread, std::ssize(copies[thread].groups));
    copies[thread] = {};
  }
  block = number;
  ++epoch;
}

void State::finish_copies(int thread, int64_t groups) {
  auto& queue = copies[thread].groups;
  for (const auto& group : std::span(queue).first(groups)) {
    for (const CopyQueue::Copy& copy : group) {
      copy.races->finish_copy(copy.address, copy.bytes, {copy.op, thread, block, epoch});
    }
  }
  queue.erase(queue.begin(), queue.begin() + groups);
}

Register& State::add_register(const Value& op) {
  const int lanes = lane_count(op->type);
  Register& result = register_file.emplace_back(Register{lanes, std::vector<Cell>(threads * lanes)});
  registers[op] = &result;
  return result;
}

void State::require_block() const {
  if (active.size() == threads) return;
  const int missing = *std::ranges::mismatch(all_threads, active).in1;
  refuse(fmt::format("only {} of the {} threads reach this {}: {} does, and thread {} does not",
                     active.size(), threads, ops[current]->def->name, describe(now(active[0])), missing));
}

void State::require_warps() const {
  for (Threads rest = active; !rest.empty();) {
    const int first = rest[0] / kWarp * kWarp;
    const Threads warp = Threads(all_threads).subspan(first, std::min(kWarp, threads - first));
    const auto missing = std::ranges::mismatch(warp, rest).in1;
    if (missing != warp.end()) {
      refuse(fmt::format("only some threads of warp {} reach this {}: {} does, and thread {} does not",
                         first / kWarp, ops[current]->def->name, describe(now(rest[0])), *missing));
    }
    rest = rest.subspan(warp.size());
  }
}

void State::refuse(const std::string& problem, OpId other) const {
  // Without threads, origins are the nodes of a model, whose author did not write the kernel.
  for (const OpId op : {current, other}) {
    if (has_threads && op && !ops[op]->origins.empty()) fail<InvalidInput>("{}: {}", line_of(op), problem);
  }
  fail("{}", problem);
}

void State::refuse_unspecified(const Cell& cell, int thread, std::string_view use) const {
  refuse(
      fmt::format("an unspecified value {}{}: it comes from uninitialised memory, or a masked access, at {}",
                  use, has_threads ? " in " + describe(now(thread)) : "", line_of(cell.reader)),
      cell.reader);
}

std::string State::line_of(OpId op) const {
  return ops[op]->origins.empty() ? "'" + to_string(kernel, ops[op]) + "'" : ops[op]->origins[0];
}

std::string State::describe(const Witness& witness) const {
  return blocks > 1 ? fmt::format("thread {} of block {}", witness.thread, witness.block)
                    : fmt::format("thread {}", witness.thread);
}

}  // namespace intarsia::kernel::simulator
