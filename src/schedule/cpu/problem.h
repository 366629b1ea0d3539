#pragma once

#include "machine/cpu.h"
#include "schedule/nest.h"

namespace intarsia::schedule::cpu {

/// What a schedule starts from.
struct Problem {
  const plan::Group& group;
  const machine::Cpu& cpu;
  plan::NominalSizes nominal;
  std::vector<Argument> arguments;
  Nest nest;

  Problem(const plan::Group& group, const plan::Plan& plan, const machine::Cpu& cpu);

  /// The lanes of a vector along `loop`.
  int64_t lanes(const Variable& loop) const;
  /// The share of those lanes that do useful work, divided by one register's worth.
  double useful_lanes(const Variable& loop) const;
  /// Whether the access is to a constant that could be stored with `loop` innermost.
  bool is_packable(const Nest::Access& access, const Variable& loop) const;
  /// The cost of an access with vectors along `loop`, where a plain one costs 1.
  double access_cost(const Nest::Access& access, const Variable& loop) const;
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
