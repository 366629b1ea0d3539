#include "plan/arena.h"

#include <algorithm>
#include <set>

namespace intarsia::plan {
namespace {

constexpr int64_t kCacheLine = 64;

struct Slot {
  std::vector<Buffer> tenants;
  std::set<Expr> sizes;
  int64_t nominal_size = 0;
  size_t last_use = 0;
};

/// The smallest free slot that is large enough, or else the largest, which will grow.
Slot& choose_slot(std::vector<Slot>& slots, size_t now, int64_t size) {
  Slot* best = nullptr;
  const auto misfit = [&](const Slot& slot) {
    return std::pair(slot.nominal_size < size, std::abs(slot.nominal_size - size));
  };
  for (Slot& slot : slots) {
    if (slot.last_use < now && (!best || misfit(slot) < misfit(*best))) best = &slot;
  }
  return best ? *best : slots.emplace_back();
}

}  // namespace

Arena allocate(const Plan& plan) {
  std::map<Buffer, size_t> last_uses;
  for (size_t step = 0; step < plan.chains.size(); ++step) {
    last_uses[plan.owner(plan.chains[step].destination().buffer)] = step;
    for (const Buffer& input : plan.chains[step].inputs()) last_uses[plan.owner(input)] = step;
  }
  for (const Value& output : plan.graph.find(graph::kOutput))
    last_uses.erase(port_buffer(output->operand(0)));

  const NominalSizes nominal(plan.graph);
  std::vector<Slot> slots;
  for (size_t step = 0; step < plan.chains.size(); ++step) {
    const Buffer buffer = plan.owner(plan.chains[step].destination().buffer);
    const auto last_use = last_uses.extract(buffer);
    if (!last_use) continue;
    const Expr bytes = buffer.bytes();
    Slot& slot = choose_slot(slots, step, nominal(bytes));
    slot.tenants.push_back(buffer);
    slot.sizes.insert(bytes);
    slot.nominal_size = std::max(slot.nominal_size, nominal(bytes));
    slot.last_use = last_use.mapped();
  }

  Arena arena;
  for (const Slot& slot : slots) {
    for (const Buffer& tenant : slot.tenants) arena.offsets[tenant] = arena.size;
    Expr largest;
    for (const Expr& size : slot.sizes) largest = max(largest, size);
    arena.size += ceil_div(largest, kCacheLine) * kCacheLine;
  }
  return arena;
}

}  // namespace intarsia::plan
