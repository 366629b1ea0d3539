// The ops that compute registers from registers and indices.

#include "kernel/simulator/instructions.h"

namespace intarsia::kernel::simulator {
namespace {

/// Gives each lane of an op's result, in each active thread, the cell that `compute` returns for it.
template <class Compute>
Instruction lane_by_lane(State& state, const Value& op, Compute compute) {
  return [&state, &result = state.add_register(op), compute = std::move(compute)] {
    state.for_each_lane(result.lanes,
                        [&](int thread, int lane) { result.at(thread, lane) = compute(thread, lane); });
  };
}

Instruction prepare_constant(State& state, const Value& op) {
  Register& result = state.add_register(op);
  const size_t width = byte_size(op->element());
  const std::span<const std::byte> bytes = op->get<Tensor>().bytes();
  for (size_t i = 0; i < result.cells.size(); ++i) {
    std::memcpy(&result.cells[i].bits, &bytes[i % result.lanes * width], width);
  }
  return {};
}

Instruction prepare_index(State& state, const Value& op) {
  const Column* value = state.indices.of(op->get<Expr>());
  return lane_by_lane(state, op, [value, mask = Encoding(op->element()).mask()](int thread, int lane) {
    return Cell{value->at(thread, lane) & mask};
  });
}

Instruction prepare_test(State& state, const Value& op) {
  const Column* margin = state.indices.of(op->get<Predicate>());
  return lane_by_lane(state, op,
                      [margin](int thread, int lane) { return Cell{margin->at(thread, lane) >= 0}; });
}

Instruction prepare_apply(State& state, const Value& op) {
  const auto value = [&](size_t i) { return op->operand(std::min(i, op->operands.size() - 1)); };
  const auto operand = [&](size_t i) { return state.register_of(value(i)); };
  const Operation operation(op->variant.as<Scalar>(),
                            {value(0)->element(), value(1)->element(), value(2)->element()}, op->element(),
                            state.is_gpu);
  if (op->operands.size() == 1) {
    return lane_by_lane(state, op, [operation, a = operand(0)](int thread, int lane) {
      return operation(a->at(thread, lane), {}, {});
    });
  }
  return lane_by_lane(state, op,
                      [operation, a = operand(0), b = operand(1), c = operand(2)](int thread, int lane) {
                        return operation(a->at(thread, lane), b->at(thread, lane), c->at(thread, lane));
                      });
}

Instruction prepare_dot(State& state, const Value& op) {
  const ProductArithmetic arithmetic(op->element());
  const auto reader = [&](size_t i) {
    return
        [source = state.register_of(op->operand(i)), read = arithmetic.reader_of(op->operand(i)->element())](
            int thread, int position) { return read(source->at(thread, position % source->lanes)); };
  };
  const int parts = 4 / byte_size(op->operand(0)->element());
  return lane_by_lane(
      state, op, [arithmetic, parts, a = reader(0), b = reader(1), sums = reader(2)](int thread, int lane) {
        const auto is_zero = [](const Term& term) { return !term.reader && term.number.integer == 0; };
        Term sum = sums(thread, lane);
        for (int part = lane * parts; part < (lane + 1) * parts; ++part) {
          if (!is_zero(a(thread, part)) && !is_zero(b(thread, part)))
            arithmetic.multiply_add(a(thread, part), b(thread, part), sum);
        }
        return arithmetic.to_cell(sum);
      });
}

Instruction prepare_split(State& state, const Value& op) {
  const Register* source = state.register_of(op->operand(0));
  const int bits = info(op->element()).bits;
  const int parts = info(op->operand(0)->element()).bits / bits;
  return lane_by_lane(state, op,
                      [source, bits, parts, mask = Encoding(op->element()).mask()](int thread, int lane) {
                        const Cell& word = source->at(thread, lane / parts);
                        return word.unknown ? Cell::unspecified(word.reader)
                                            : Cell{word.bits >> (lane % parts * bits) & mask};
                      });
}

Instruction prepare_broadcast(State& state, const Value& op) {
  const Register* source = state.register_of(op->operand(0));
  return lane_by_lane(state, op, [source](int thread, int) { return source->at(thread); });
}

Instruction prepare_shuffle(State& state, const Value& op) {
  const Register* a = state.register_of(op->operand(0));
  const Register* b = state.register_of(op->operand(1));
  return lane_by_lane(state, op, [a, b, &picks = op->get<std::vector<int64_t>>()](int thread, int lane) {
    return picks[lane] < a->lanes ? a->at(thread, picks[lane]) : b->at(thread, picks[lane] - a->lanes);
  });
}

Instruction prepare_exchange(State& state, const Value& op) {
  const Register* source = state.register_of(op->operand(0));
  const int64_t bits = state.indices.fixed(op->get<Expr>());
  check(bits >= 0 && bits < kWarp, "threads exchange only within a warp");
  Instruction exchange = lane_by_lane(state, op, [&state, source, bits](int thread, int) {
    const int partner = thread ^ bits;
    return partner < state.threads ? source->at(partner) : Cell::unspecified(state.current);
  });
  return [&state, exchange = std::move(exchange)] {
    state.require_warps();
    exchange();
  };
}

constexpr auto kRules = std::to_array<Rule>({
    {&kApply, prepare_apply},
    {&kDot, prepare_dot},
    {&kSplit, prepare_split},
    {&kConstant, prepare_constant},
    {&kIndex, prepare_index},
    {&kTest, prepare_test},
    {&kBroadcast, prepare_broadcast},
    {&kShuffle, prepare_shuffle},
    {&kExchange, prepare_exchange},
});

}  // namespace

std::span<const Rule> value_rules() { return kRules; }

}  // namespace intarsia::kernel::simulator
