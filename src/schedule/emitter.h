#pragma once

#include <map>

#include "kernel/builder.h"
#include "machine/cpu.h"
#include "plan/plan.h"

namespace intarsia::schedule {

using ir::Expr;
using ir::Exprs;
using ir::Layout;
using ir::Predicate;
using ir::Value;
using ir::Values;
using ir::Variable;
using ir::Variables;

/// The memory in which a kernel finds one of a graph's tensors.
struct Storage {
  ir::Type type;
  Layout layout;
  /// From the tensor's axes to the memory's.
  ir::IndexMap place;
  /// The kernel's buffer, once that is declared.
  Value buffer = {};

  static Storage at(const Value& tensor, const plan::Place& place);
  Expr offset(const Exprs& subscripts) const {
    return layout.offset(type.shape, place.at(subscripts).results);
  }
};

using Storages = ir::ValueMap<Storage>;

/// The tensors that a group reads, and last the one that it writes. Constants of one element are left out,
/// since they become part of the code.
Values tensors_in_memory(const plan::Group& group);

/// One iteration of a kernel's loops.
struct Site {
  /// The value of each of the anchor's axes.
  Exprs point;
  /// In a vector that may pass the end of its axis: the lane, and which lanes are inside. At least one is.
  Expr lane = 0;
  Predicate inside = {};
};

/// The terms of a product that one integer instruction takes.
struct Word {
  /// Counts them. The site depends on it.
  Variable part;
  /// Which of them the product has.
  Predicate exists;
  /// None beyond this one does.
  Expr last;
  /// For each operand, whether they are consecutive in memory.
  std::array<bool, 2> lies_together;
  machine::Dot dot;
};

/// Writes the code for single elements of a group, at any site. A schedule adds the loops and the
/// accumulators, and so takes whatever has been fused before or after its reduction.
class Emitter {
 public:
  Emitter(kernel::Builder& builder, const plan::Group& group, const Storages& storages)
      : builder_(builder), group_(group), storages_(storages) {}

  /// Where a reduction of the group has a term. Outside it, `accumulate` must not run.
  Predicate has_term(const Value& reduction, const Site& site) const;
  /// The running total of a reduction, with its term at `site` added.
  Value accumulate(const Value& reduction, const Site& site, const Value& total);
  /// The element of one of a reduction's operands that its term at `site` uses.
  Value factor(const Value& reduction, size_t operand, const Site& site);

  /// As `accumulate`, for all the terms of a word. Needs both operands in memory.
  Value accumulate_word(const Value& product, const Site& site, const Word& word, const Value& total);

  /// From now on, `result` is the reduction's value at the sites that follow.
  void set_result(const Value& reduction, const Value& result) { results_[reduction] = result; }
  /// Computes the group's result at `site`, and stores it.
  void store(const Site& site);

 private:
  Exprs point_of(const Value& member, const Site& site) const;
  kernel::Place place_of(const Value& tensor, const Exprs& point) const;
  void begin(const Site& site);
  Value element(const Value& tensor, const Exprs& point, const Predicate& needed);
  Value compute(const ir::Op& op, const Exprs& point, const Predicate& needed);
  Value first_defined(const ir::Op& view, size_t operand, const Exprs& point, const Predicate& needed);
  Value load_word(const Value& tensor, const Exprs& point, const Word& word);
  Value assemble_word(const Value& tensor, const Exprs& point, const Word& word, ElementType type);
  Value gather(const ir::Op& op, Exprs point, const Predicate& needed);
  Value mask(const Exprs& point, Predicate needed, const Variables& parts = {});

  kernel::Builder& builder_;
  const plan::Group& group_;
  const Storages& storages_;
  ir::ValueMap<Value> results_;
  Site site_;
  /// What has been computed at the current site.
  std::map<std::tuple<Value, Exprs, Exprs>, Value> computed_;
};

}  // namespace intarsia::schedule
