#pragma once

#include "machine/cpu.h"
#include "schedule/nest.h"

namespace intarsia::schedule::cpu {

/// What a schedule starts from.
struct Problem {
  const plan::Group& group;
  const machine::Cpu& cpu;
  const plan::NominalSizes& nominal;
  Nest nest;
  Storages storages = {};

  int64_t nominal_extent(const Variable& loop) const { return std::max<int64_t>(nominal(loop.extent()), 1); }
  /// The lanes of a vector along `loop`.
  int64_t lanes(const Variable& loop) const;
  /// Whether the last vector along `loop` should step back to end with it, and repeat some work, because the
  /// processor could not mask all its accesses.
  bool overlaps(const Variable& loop) const;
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
