#include "graph/library/attention.h"

#include <limits>

#include "graph/library/reduce.h"
#include "graph/library/resample.h"
#include "graph/library/reshape.h"
#include "support/error.h"

namespace intarsia::graph {

Array split_heads(const Array& x, int64_t heads) {
  check<InvalidInput>(heads > 0, "the number of heads is {}", heads);
  return swap_axes(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2);
}

Array merge_heads(const Array& x) {
  return reshape(swap_axes(x, 1, 2), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

Array share_heads(const Array& x, const Expr& query_heads) {
  if (x.size(1) == query_heads) return x;
  const Expr heads = max(x.size(1), 1);
  const Expr group = max(query_heads / heads, 1);
  x.builder().equate(query_heads, x.size(1) * group,
                     "the heads of the keys must divide those of the queries");
  return resample(x, 1, query_heads, [&](const Expr& head) { return head / group; });
}

Array attention_weights(const Array& scores) {
  const Array largest = reduce(Scalar::Max, scores, {-1}, KeepAxes::Yes);
  const Array weights =
      exp(scores - where(equal(largest, -std::numeric_limits<double>::infinity()), 0.0, largest));
  // The largest weight of any other row is 1.
  return weights / maximum(sum(weights, {-1}, KeepAxes::Yes), 1.0);
}

}  // namespace intarsia::graph
