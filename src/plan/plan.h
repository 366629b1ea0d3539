#pragma once

#include <map>

#include "graph/ops.h"

namespace intarsia::plan {

using graph::Expr;
using graph::Exprs;
using graph::Function;
using graph::IndexMap;
using graph::Op;
using graph::Value;
using graph::Values;
using graph::Variable;
using graph::Variables;
using ir::Layout;
using ir::ValueMap;

/// The ops that one kernel computes. Only the last one's result reaches memory.
struct Group {
  Values members;  ///< In the graph's order.
  /// The member whose axes are the kernel's loops: the first reduction, or else the last member.
  Value anchor;
  /// For the anchor and the members that depend on it, their axes in terms of the anchor's. The other
  /// members are computed wherever they are read.
  ValueMap<Exprs> points;
  /// The tensor that is written: the last member, or the concatenation of which it is a piece.
  Value destination;
  /// Where in the destination the result starts.
  Exprs corner;

  const Value& root() const { return members.back(); }
  /// The tensors that the members read from outside, in order of first use.
  Values inputs() const;
};

/// Free sizes at typical values, for choices that only affect speed.
class NominalSizes {
 public:
  explicit NominalSizes(const Function& graph);

  /// Other variables count as 0.
  int64_t operator()(const Expr& e) const;

 private:
  std::map<Variable, int64_t> values_;
};

/// A graph, with the decisions that concern more than one kernel.
struct Plan {
  Function graph;
  /// For every value. Schedules choose anew for constants, which are stored as each kernel wants them.
  ValueMap<Layout> layouts;
  std::vector<Group> groups;  ///< In the order in which they run.
};

/// The graph's text, followed by a line for each group.
std::string to_string(const Plan& plan);

}  // namespace intarsia::plan
