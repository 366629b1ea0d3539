#pragma once

#include "schedule/emitter.h"

namespace intarsia::schedule {

/// The loops of a group, and the accesses that it makes in them.
class Nest {
 public:
  /// A load or a store.
  struct Access {
    Value tensor;
    Exprs subscripts;
    /// The operand of a reduction that it feeds. Without one, it is in the epilogue.
    std::optional<size_t> factor;
    /// What the positions that it takes from other tensors depend on.
    Exprs indices = {};
    /// In memory, once the loops are arranged.
    Expr offset = 0;
  };

  /// A loop for each of the anchor's axes. Those in `given` run outside the nest, which then covers a region
  /// of the result, and they stay in its expressions as they are.
  explicit Nest(const plan::Group& group, const Variables& given = {});

  /// Cuts and joins the loops so that as many accesses as possible move evenly along each.
  ///
  /// A loop that an access divides is split there: the 384 columns that attention leaves in 12 heads become
  /// loops of 12 and 32. Neighbours along which every access continues are merged: the rows and columns of a
  /// 1x1 convolution become one loop over pixels.
  void arrange(const Storages& storages, const plan::NominalSizes& nominal);

  /// Whether a loop moves any access to the given operand of the reduction.
  bool moves(const Variable& loop, size_t factor) const;

  Variables given;
  /// Over the anchor's result, outermost in the destination first. None has an extent of 1.
  Variables parallel;
  /// Over its terms, outermost in the first operand first.
  Variables reduced;
  /// The anchor's axes in terms of the loops.
  Exprs point;
  /// The store comes last.
  std::vector<Access> accesses;
  /// Where the anchor has a term.
  Predicate has_term;

 private:
  void trace(const plan::Group& group);
  void substitute(const index::Substitution& substitution);
  bool split_one(Variables& loops, bool also_at_remainders);
  static void sort(Variables& loops, const Expr& offset, const plan::NominalSizes& nominal);
  bool merge_one(Variables& loops);
  Variable new_loop(const Expr& extent) { return {"x" + std::to_string(loops_made_++), extent}; }

  int loops_made_ = 0;
};

/// The reductions of a group, in order.
Values reductions_of(const plan::Group& group);

/// Whether the group's result has the reduced axes again, as that of a softmax does.
bool spreads(const plan::Group& group);

}  // namespace intarsia::schedule
