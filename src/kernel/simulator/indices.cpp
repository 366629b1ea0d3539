#include "kernel/simulator/indices.h"

#include <algorithm>
#include <numeric>

#include "support/arithmetic.h"

namespace intarsia::kernel::simulator {
namespace {

using index::AtomKind;
using index::Expr;
using Opcode = Indices::Opcode;

void find_range(Column& column) {
  column.low = column.high = column.values[0];
  for (const int64_t value : column.values) {
    column.low = std::min(column.low, value);
    column.high = std::max(column.high, value);
  }
}

Opcode opcode_of(AtomKind kind) {
  switch (kind) {
    case AtomKind::FloorDiv:
      return Opcode::FloorDiv;
    case AtomKind::Mod:
      return Opcode::Mod;
    case AtomKind::Min:
      return Opcode::Min;
    case AtomKind::Max:
      return Opcode::Max;
    case AtomKind::Select:
      return Opcode::Select;
    case AtomKind::Xor:
      return Opcode::Xor;
    default:
      return Opcode::Lookup;
  }
}

}  // namespace

void Indices::Step::run() const {
  const auto fill = [&](const auto& function) {
    int64_t* next = result->values.data();
    for (int thread = 0; thread < result->threads; ++thread) {
      for (int lane = 0; lane < result->lanes; ++lane) {
        *next++ = function(a->at(thread, lane), b->at(thread, lane), c->at(thread, lane));
      }
    }
    find_range(*result);
  };
  switch (opcode) {
    case Opcode::Add:
      return fill([](uint64_t x, uint64_t y, int64_t) { return x + y; });
    case Opcode::Multiply:
      return fill([](uint64_t x, uint64_t y, int64_t) { return x * y; });
    case Opcode::FloorDiv:
      return fill([](int64_t x, int64_t y, int64_t) { return floor_div(x, y); });
    case Opcode::Mod:
      return fill([](int64_t x, int64_t y, int64_t) { return floor_mod(x, y); });
    case Opcode::Min:
      return fill([](int64_t x, int64_t y, int64_t) { return std::min(x, y); });
    case Opcode::Max:
      return fill([](int64_t x, int64_t y, int64_t) { return std::max(x, y); });
    case Opcode::Select:
      return fill([](int64_t x, int64_t y, int64_t z) { return x >= 0 ? y : z; });
    case Opcode::Xor:
      return fill([](int64_t x, int64_t y, int64_t) { return x ^ y; });
    case Opcode::Lookup:
      return fill([&table = b->values](int64_t x, int64_t, int64_t) {
        return table[std::clamp<int64_t>(x, 0, std::ssize(table) - 1)];
      });
  }
}

Column* Indices::add_column(int threads, int lanes, size_t level) {
  return &columns_.emplace_back(Column{.threads = threads,
                                       .lanes = lanes,
                                       .values = std::vector<int64_t>(threads * lanes),
                                       .level = level,
                                       .thread_stride = threads > 1 ? lanes : 0,
                                       .lane_stride = lanes > 1 ? 1 : 0});
}

Column* Indices::input(int threads, int lanes) {
  steps_.emplace_back();
  return add_column(threads, lanes, steps_.size() - 1);
}

void Indices::update(Column* input) {
  find_range(*input);
  for (const Step& step : steps_[input->level]) step.run();
}

void Indices::set(Column* input, int64_t value) {
  input->values[0] = value;
  update(input);
}

/// A table is a column of one thread and one lane, with further values after the first.
const Column* Indices::table(const std::vector<int64_t>& entries) {
  const Column*& known = tables_[entries];
  if (known) return known;
  Column* column = add_column(1, 1, 0);
  column->values = entries;
  find_range(*column);
  return known = column;
}

const Column* Indices::constant(int64_t value) { return table({value}); }

const Column* Indices::numbers(int threads, int lanes) {
  const Column*& known = numbers_[{threads, lanes}];
  if (known) return known;
  Column* column = add_column(threads, lanes, 0);
  std::ranges::iota(column->values, 0);
  find_range(*column);
  return known = column;
}

const Column* Indices::combine(Opcode opcode, const Column* a, const Column* b, const Column* c) {
  if (!c) c = b;
  const Column*& known = results_[{opcode, a, b, c}];
  if (known) return known;
  const int lanes = std::max({a->lanes, b->lanes, c->lanes});
  for (const Column* operand : {a, b, c}) {
    check(operand->lanes == 1 || operand->lanes == lanes, "an index mixes vectors of different widths");
  }
  const size_t level = std::max({a->level, b->level, c->level});
  const Step step{opcode, a, b, c, add_column(std::max({a->threads, b->threads, c->threads}), lanes, level)};
  if (level == 0) {
    step.run();
  } else {
    steps_[level].push_back(step);
  }
  return known = step.result;
}

void Indices::define(const index::Variable& variable, const Column* column) {
  variables_.insert_or_assign(variable, column);
}

void Indices::define(std::span<const index::Variable> axes, const Column* position) {
  for (size_t axis = axes.size(); axis-- > 1;) {
    const Column* extent = of(axes[axis].extent());
    define(axes[axis], combine(Opcode::Mod, position, extent));
    position = combine(Opcode::FloorDiv, position, extent);
  }
  if (!axes.empty()) define(axes[0], position);
}

const Column* Indices::of_atom(const index::Atom& atom) {
  if (atom->kind == AtomKind::Variable) {
    const auto found = variables_.find(index::Variable(atom));
    check(found != variables_.end(), "the variable {} has no value", atom->name);
    return found->second;
  }
  const index::Exprs& in = atom->operands;
  const Column* second = atom->kind == AtomKind::Lookup ? table(atom->table) : of(in[1]);
  return combine(opcode_of(atom->kind), of(in[0]), second, in.size() > 2 ? of(in[2]) : nullptr);
}

const Column* Indices::of(const Expr& e) {
  std::vector<const Column*> terms;
  if (e.is_constant() || e.constant_term() != 0) terms.push_back(constant(e.constant_term()));
  for (const index::Term& term : e.terms()) {
    const Column* value = term.coefficient == 1 ? nullptr : constant(term.coefficient);
    for (const index::Atom& factor : term.factors) {
      value = value ? combine(Opcode::Multiply, value, of_atom(factor)) : of_atom(factor);
    }
    terms.push_back(value);
  }
  // What changes least often is added first.
  std::ranges::stable_sort(terms, {}, &Column::level);
  const Column* sum = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) sum = combine(Opcode::Add, sum, terms[i]);
  return sum;
}

const Column* Indices::of(const index::Predicate& predicate) {
  const Column* least = nullptr;
  for (const Expr& condition : predicate.conditions()) {
    least = least ? combine(Opcode::Min, least, of(condition)) : of(condition);
  }
  return least ? least : constant(0);
}

int64_t Indices::fixed(const Expr& e) {
  const Column* column = of(e);
  check(column->level == 0 && column->low == column->high, "an extent changes while the kernel runs");
  return column->low;
}

}  // namespace intarsia::kernel::simulator
