// Buffers, and the ops with which a thread reads and writes them.

#include "kernel/simulator/instructions.h"
#include "kernel/simulator/site.h"

namespace intarsia::kernel::simulator {
namespace {

int64_t integer_of(State& state, const Op& op) {
  return op.is(kIndex) ? state.indices.fixed(op.get<Expr>()) : ir::to_numbers(op.get<Tensor>()).at(0).integer;
}

Instruction prepare_buffer(State& state, const Value& op) {
  std::vector<int64_t> shape;
  for (const Expr& size : op->shape()) shape.push_back(state.indices.fixed(size));
  const auto start = op->operands.empty() ? std::nullopt : std::optional(integer_of(state, *op->operand(0)));
  Buffer& buffer = state.memory.add(op, std::move(shape), start);
  if (is_argument(*op)) return {};
  return [&buffer] { buffer.forget(); };
}

Site site_of(State& state, const Op& access, int lanes) {
  return {state, access, 0, lanes, !access.axes.empty() && access.variant != Access::Gather};
}

/// What an op gives where its mask fails.
void make_unspecified(const State& state, Register& result) {
  state.for_each_lane(result.lanes, [&](int thread, int lane) {
    result.at(thread, lane) = Cell::unspecified(state.current);
  });
}

Instruction prepare_load(State& state, const Value& op) {
  Register& result = state.add_register(op);
  return [&state, &result, mask = state.register_of(mask_of(*op)),
          site = site_of(state, *op, result.lanes)]() mutable {
    if (mask) make_unspecified(state, result);
    const std::span<const Request> requests = site.locate(mask);
    for (const Request& request : requests) result.at(request.thread, request.lane) = site.read(request);
    site.count(requests);
  };
}

Instruction prepare_store(State& state, const Value& op) {
  const Register* value = state.register_of(op->operand(1));
  return [value, mask = state.register_of(mask_of(*op)), site = site_of(state, *op, value->lanes)]() mutable {
    const std::span<const Request> requests = site.locate(mask);
    for (const Request& request : requests) site.write(request, value->at(request.thread, request.lane));
    site.count(requests);
  };
}

/// An atomic or an accumulate.
Instruction prepare_update(State& state, const Value& op) {
  const auto function = op->variant.as<Scalar>();
  const ElementType element = op->operand(0)->element();
  const Operation operation(function, {element, element, element}, element, state.is_gpu);
  const Use use = function == Scalar::And || function == Scalar::Or ? Use::Merge : Use::Update;
  const Register* value = state.register_of(op->operand(1));
  const Register* mask = state.register_of(mask_of(*op));
  Register* result = op->is(kAtomic) ? &state.add_register(op) : nullptr;
  return [=, &state, site = Site(state, *op, 0)]() mutable {
    if (mask && result) make_unspecified(state, *result);
    const std::span<const Request> requests = site.locate(mask);
    for (const Request& request : requests) {
      const Cell old = site.buffer().read(request.address, site.buffer().width(), state.current);
      site.write(request, operation(old, value->at(request.thread), {}), use);
      if (result) result->at(request.thread) = old;
    }
    site.count(requests);
  };
}

/// The threads take turns, so it swaps for one of those that expect the same.
Instruction prepare_swap_if(State& state, const Value& op) {
  return [&state, &result = state.add_register(op), expected = state.register_of(op->operand(1)),
          wanted = state.register_of(op->operand(2)), site = Site(state, *op, 0)]() mutable {
    const std::span<const Request> requests = site.locate();
    for (const Request& request : requests) {
      // Whatever an uninitialised part of a word holds, a loop of swaps keeps it.
      const Cell old = result.at(request.thread) = {
          site.buffer().read(request.address, site.buffer().width(), state.current).bits};
      site.write(request, old.bits == expected->at(request.thread).bits ? wanted->at(request.thread) : old,
                 Use::Merge);
    }
    site.count(requests);
  };
}

/// The elements arrive at once. The race detector sees to it that nothing could tell.
Instruction prepare_copy_async(State& state, const Value& op) {
  const int lanes = constant_value(op->axes[0].extent());
  const int bytes = byte_size(op->operand(0)->element(), lanes);
  check(bytes == 4 || bytes == 8 || bytes == 16, "no copy is {} bytes wide", bytes);
  check(op->operand(0)->element() == op->operand(1)->element(), "a copy cannot convert");
  return [&state, bytes, mask = state.register_of(mask_of(*op)), target = Site(state, *op, 0, lanes, true),
          source = Site(state, *op, 1, lanes, true)]() mutable {
    const std::span<const Request> reads = source.locate(mask);
    const std::span<const Request> writes = target.locate();
    auto read = reads.begin();
    for (const Request& write : writes) {
      const bool is_read = read != reads.end() && read->thread == write.thread;
      target.write(write, is_read ? source.read(*read++) : Cell{});
    }
    source.count(reads);
    target.count(writes);

    RaceDetector* races = target.buffer().races();
    for (const Request& write : writes) {
      if (!races || write.lane != 0) continue;
      const int64_t address = target.buffer().start() + write.address;
      races->start_copy(address, bytes, state.now(write.thread));
      state.copies[write.thread].groups.back().push_back({state.current, races, address, bytes});
    }
  };
}

Instruction prepare_async(State& state, const Value& op) {
  return [&state, multiplies = op->variant == Work::Products, body = prepare(state, op->regions[0])] {
    state.run(body, state.active);
    if (multiplies) return void(state.products.emplace_back());
    for (const int thread : state.active) state.copies[thread].groups.emplace_back();
  };
}

Instruction prepare_wait(State& state, const Value& op) {
  const int64_t allowed = state.indices.fixed(op->get<Expr>());
  check(allowed >= 0, "a wait cannot leave {} groups", allowed);
  if (op->variant == Work::Products) {
    return [&state, allowed] {
      for (; std::ssize(state.products) - 1 > allowed; state.products.erase(state.products.begin()))
        state.run(state.products.front(), state.active);
    };
  }
  return [&state, allowed] {
    for (const int thread : state.active) {
      const int64_t closed = std::ssize(state.copies[thread].groups) - 1;
      if (closed > allowed) state.finish_copies(thread, closed - allowed);
    }
  };
}

constexpr auto kRules = std::to_array<Rule>({
    {&kLoad, prepare_load},
    {&kStore, prepare_store},
    {&kBuffer, prepare_buffer},
    {&kAtomic, prepare_update},
    {&kAccumulate, prepare_update},
    {&kSwapIf, prepare_swap_if},
    {&kCopyAsync, prepare_copy_async},
    {&kAsync, prepare_async},
    {&kWait, prepare_wait},
});

}  // namespace

std::span<const Rule> access_rules() { return kRules; }

}  // namespace intarsia::kernel::simulator
