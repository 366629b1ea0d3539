#include "kernel/gpu/number_blocks.h"

#include "ir/rewriter.h"
#include "kernel/builder.h"
#include "kernel/gpu/ops.h"

namespace intarsia::kernel {
namespace {

Exprs grid_point(const Expr& block, const Exprs& shape, int64_t band) {
  Exprs point = delinearize(block, shape);
  if (shape.size() < 2 || band == 1) return point;
  const Expr& columns = shape.back();
  const Expr& rows = *(shape.end() - 2);
  const Expr position = block % (rows * columns);
  const Expr top = position / (columns * band) * band;
  const Expr height = rows % band == 0 ? band : max(min(rows - top, band), 1);
  *(point.end() - 2) = top + position % (columns * band) % height;
  point.back() = position % (columns * band) / height;
  return point;
}

}  // namespace

Function number_blocks(const Function& kernel) {
  Variables counters;
  for (const Block* body = &kernel.body; !body->empty() && body->back()->is(kFor, Loop::Parallel);
       body = body->back()->regions.data())
    counters.push_back(body->back()->axes[0]);
  const Values hints = kernel.find(kRaster);
  Builder builder(kernel);
  const Variable block = builder.fresh_variable("block", product(extents(counters)));
  const Exprs point =
      grid_point(block, extents(counters), hints.empty() ? 1 : constant_value(hints[0]->get<Expr>()));
  builder.at_top([&] {
    builder.add({.def = &kBlock, .axes = {block}});
    for (size_t i = 0; i < counters.size(); ++i)
      builder.add({.def = &kLet, .axes = {counters[i]}, .payload = point[i]});
  });
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& op) -> Value {
    if (op->is(kFor, Loop::Parallel)) rewriter.rewrite(op->regions[0]);
    return op->is(kFor, Loop::Parallel) || op->is(kRaster) ? nullptr : rewriter.copy(op);
  });
}

}  // namespace intarsia::kernel
