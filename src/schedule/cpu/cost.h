#pragma once

#include "schedule/cpu/problem.h"

namespace intarsia::schedule::cpu {

/// What a group costs with its vectors along one loop, counted in plain vector instructions. The planner
/// chooses layouts by it, and the schedule then chooses its loop by it.
class VectorCost {
 public:
  VectorCost(const Problem& problem, Variable loop);

  /// Apart from the accesses.
  double work() const;
  /// Of an access that has the given offset in memory.
  double access(const Nest::Access& access, const Expr& offset) const;
  /// Needs the loops arranged.
  double total() const;

 private:
  double gather() const;
  double pattern(const Expr& offset) const;
  bool has_dense_terms(const Expr& offset) const;
  bool has_distant_terms(const Nest::Access& access, const Expr& offset) const;
  double reuse(const Nest::Access& access) const;

  const Problem& problem_;
  Variable loop_;
  int64_t lanes_;
  bool is_reduced_;
  /// The terms that one instruction takes.
  int64_t parts_ = 1;
  /// How many vectors cover all the terms, and all the stored elements.
  double term_vectors_, stored_vectors_;
  double results_;
};

/// The loops along which vectors could run: a stand-in if there is none.
Variables vector_loops(const Nest& nest);

}  // namespace intarsia::schedule::cpu
