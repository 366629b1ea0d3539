#pragma once

#include <functional>

#include "graph/ops.h"

/// The reference evaluator. It follows each op's maps point by point, and shares nothing with the schedules.
namespace intarsia::graph {

/// One op whose sizes are all constant, on its operands' elements. The result has the op's own type.
Tensor evaluate(const Op& op, std::span<const Tensor> operands);

/// Sees each value as soon as it is computed, and may put another in its place.
using Observer = std::function<void(const Value& op, Tensor& result)>;

/// The outputs of a graph. Floats are computed and returned in float64, whatever their type in the graph.
/// Only comparisons and roundings see them in that type.
std::vector<Tensor> evaluate(const Function& graph, std::span<const Tensor> inputs,
                             const Observer& observe = {});

/// The sizes of a call with these inputs. Throws InvalidInput if they do not fit the graph.
index::Substitution bind_sizes(const Function& graph, std::span<const Tensor> inputs);

}  // namespace intarsia::graph
