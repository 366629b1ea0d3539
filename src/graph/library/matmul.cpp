#include "graph/library/matmul.h"

#include "graph/library/reshape.h"
#include "support/error.h"

namespace intarsia::graph {
namespace {

Exprs batch_shape(const Array& x) { return {x.shape().begin(), x.shape().end() - 2}; }

}  // namespace

Array matmul(const Array& a, const Array& b) {
  check<InvalidInput>(a.rank() > 0 && b.rank() > 0, "a factor of a matrix product has no axes");
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {-2});

  Builder& builder = a.builder();
  const Expr depth =
      builder.equate(a.size(-1), b.size(-2), "the inner sizes of a matrix product must be equal");
  Exprs box = builder.broadcast_shapes({batch_shape(a), batch_shape(b)});
  const int batch_rank = static_cast<int>(box.size());
  box.insert(box.end(), {a.size(-2), b.size(-1), depth});

  const Variables axes = index::make_axes(box);
  const auto factor = [&](const Array& x, const Expr& row, const Expr& column) {
    Exprs place = Builder::broadcast_point(std::span(axes).first(batch_rank), batch_shape(x));
    place.insert(place.end(), {row, column});
    return Operand{x.value(), IndexMap{axes, std::move(place), {}}};
  };
  const Variable& m = axes[batch_rank];
  const Variable& n = axes[batch_rank + 1];
  const Variable& k = axes[batch_rank + 2];
  return a.with(builder.contract(batch_rank + 2, factor(a, m, k), factor(b, k, n)));
}

}  // namespace intarsia::graph
