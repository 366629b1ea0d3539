#pragma once

#include <map>
#include <set>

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

/// A tensor in memory. In another layout it is another buffer.
struct Buffer {
  Value tensor;
  Layout layout;

  Expr bytes() const { return layout.stored_size(tensor->shape()) * byte_size(tensor->element()); }
  auto operator<=>(const Buffer&) const = default;
};

/// Where a tensor lies: in a buffer of its own, or in that of a concatenation.
struct Place {
  Buffer buffer;
  Exprs corner;

  static Place whole(const Value& tensor, Layout layout) {
    return {{tensor, std::move(layout)}, Exprs(tensor->rank())};
  }
};

/// Ops that are computed together, in one nest of loops. Only the last one's result reaches memory.
struct Group {
  Values members;  ///< In the graph's order.
  /// The member whose axes are the loops: the first reduction, or else the last member.
  Value anchor;
  /// For the anchor and the members that depend on it, their axes in terms of the anchor's. The other
  /// members are computed wherever they are read.
  ValueMap<Exprs> points;
  /// Of the inputs and the root, once layouts are assigned.
  ValueMap<Place> places = {};
  /// For a group that only converts a layout, why it is needed. Its one member is not in the graph.
  std::string conversion = {};

  static Group of(const Value& op) { return {{op}, op, {{op, index::to_exprs(op->axes)}}}; }

  const Value& root() const { return members.back(); }
  const Place& destination() const { return places.at(root()); }
  /// The tensors that the members read from outside, in order of first use.
  Values inputs() const;
  /// The layout that a pin among the members demands for the result.
  std::optional<Layout> pinned_layout() const;
};

/// How a group hands its result to the next one, a row at a time.
struct Link {
  /// The result's outermost axes. The last counts rows, and the others, such as a batch, pass straight
  /// through.
  std::vector<int> axes;
  /// The axes of the two anchors that run along them.
  Variables written, read;
  /// Row `r` of the reader needs the rows from `r * step + first` to `r * step + last`.
  int64_t step = 1, first = 0, last = 0;
};

/// The groups of one kernel: mostly one. What passes between them stays in a thread's cache.
struct Chain {
  std::vector<Group> stages;
  std::vector<Link> links = {};  ///< One after each stage but the last.

  /// For each stage, which of its rows one row of the last stage needs. Only `step`, `first` and `last` are
  /// set.
  std::vector<Link> reaches() const;
  /// The buffers that it reads from outside.
  std::vector<Buffer> inputs() const;
  const Place& destination() const { return stages.back().destination(); }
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
  std::vector<Chain> chains = {};  ///< In the order in which they run.
  /// Buffers that hold the same bytes as another, and so need no memory and no copy.
  std::map<Buffer, Buffer> aliases = {};
  /// The outputs whose padding no kernel writes.
  std::set<Buffer> zeroed = {};

  /// The buffer whose memory `buffer` uses.
  Buffer owner(Buffer buffer) const;
};

/// The buffer that the caller passes for an input, or gets for the operand of an output.
inline Buffer port_buffer(const Value& tensor) { return {tensor, Layout::row_major(tensor->rank())}; }

/// The graph's text, followed by a line for each group.
std::string to_string(const Plan& plan);

}  // namespace intarsia::plan
