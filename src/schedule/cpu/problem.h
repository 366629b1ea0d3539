#pragma once

#include "machine/cpu.h"
#include "schedule/nest.h"

namespace intarsia::schedule::cpu {

std::optional<machine::Dot> find_dot(const plan::Group& group, const machine::Cpu& cpu);

/// What a schedule starts from.
struct Problem {
  const plan::Group& group;
  const machine::Cpu& cpu;
  const plan::NominalSizes& nominal;
  Nest nest;
  Storages storages = {};
  /// For an integer product that the processor can make a word at a time.
  std::optional<machine::Dot> dot = find_dot(group, cpu);

  int64_t nominal_extent(const Variable& loop) const { return std::max<int64_t>(nominal(loop.extent()), 1); }
  /// The lanes of a vector along `loop`.
  int64_t lanes(const Variable& loop) const;

  /// Whether an operand of an integer product is consecutive along `loop`. Needs the loops arranged.
  bool lies_in_words(const Variable& loop, size_t operand) const {
    return stride(nest.accesses[operand].offset, loop) == Expr(1);
  }
  /// Whether the group is a product in which one vector along `loop` meets the other operand's scalars.
  bool broadcasts(const Variable& loop) const {
    return group.anchor->is(graph::kContract) && nest.moves(loop, 0) != nest.moves(loop, 1);
  }
  /// Whether a loop of elementwise work is short and goes through a table. Unrolled, it has no gathers, since
  /// each vector's pattern is then known.
  bool unrolls_table(const Variable& loop) const;
  /// Whether the access is to a constant that could be stored with `loop` innermost.
  bool is_packable(const Nest::Access& access, const Variable& loop) const;
};

/// Where a schedule writes its code.
struct Region {
  kernel::Builder& builder;
  /// The value of each of the nest's given axes.
  index::Substitution given;
  /// For the loops over the result.
  kernel::Loop loops;
};

/// A vector's worth of iterations of a loop.
struct Lanes {
  Expr position;  ///< Along the loop.
  Expr lane;
  Exprs slot;  ///< Which vector it is, and which lane.
};

/// Emits `count` unrolled vectors of `width` lanes, the first of which starts at `start`.
void for_each_vector(kernel::Builder& builder, const Expr& start, int64_t count, int64_t width,
                     const std::function<void(const Lanes&)>& body);

/// Emits a loop for each of `loops`, outermost first. Inside, `values` maps each to its counter.
void for_each_point(kernel::Builder& builder, kernel::Loop kind, std::span<const Variable> loops,
                    index::Substitution& values, const std::function<void()>& body);

}  // namespace intarsia::schedule::cpu
