#pragma once

#include "graph/library/array.h"

/// The parts of attention, on tensors with the axes (batch, head, position, feature).
namespace intarsia::graph {

/// From and to the axes (batch, position, the features of all heads).
Array split_heads(const Array& x, int64_t heads);
Array merge_heads(const Array& x);

/// Repeats each head of keys or values for its group of consecutive query heads.
Array share_heads(const Array& x, const Expr& query_heads);

/// A softmax over the last axis, in which a row that is masked whole, by `-inf`, gives zeros.
Array attention_weights(const Array& scores);

}  // namespace intarsia::graph
