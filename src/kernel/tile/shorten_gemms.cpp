#include "kernel/tile/shorten_gemms.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

/// If a spread loop does no more than fill a buffer, a map that is undefined only where the buffer then holds
/// zeros.
std::optional<IndexMap> nonzero_part(const Op& spread, const Touch& write) {
  const Block& body = spread.regions[0];
  if (write.op != body.back() || !write.op->is(kStore) || mask_of(*write.op) ||
      write.subscripts() != index::to_exprs(spread.axes) || extents(spread.axes) != write.buffer()->shape())
    return std::nullopt;
  Value value = write.op->operand(1);
  while (value->is(kApply, Scalar::Cast)) value = value->operand(0);
  const Value test = zero_unless(*value);
  if (!test || !test->is(kTest)) return std::nullopt;
  const Variables inner = bound_variables(body);
  return IndexMap{spread.axes, {}, test->get<Predicate>().filter([&](const Expr& condition) {
                    return std::ranges::none_of(
                        inner, [&](const Variable& variable) { return depends_on(condition, variable); });
                  })};
}

void find_terms(const Block& block, ir::ValueMap<Predicate>& terms) {
  ir::ValueMap<IndexMap> nonzero;
  for (const Value& op : block) {
    for (const Block& region : op->regions) find_terms(region, terms);
    for (const Touch& touch : touches({op})) {
      if (touch.writes()) {
        nonzero.erase(touch.buffer());
        if (const auto part = op->is(kSpread) ? nonzero_part(*op, touch) : std::nullopt)
          nonzero[touch.buffer()] = *part;
      } else if (op->is(kGemm) && nonzero.contains(touch.buffer())) {
        terms[op].require(
            nonzero.at(touch.buffer()).at(touch.subscripts()).defined.filter([&](const Expr& condition) {
              return stride(condition, op->axes[2]) == Expr(-1) && !depends_on(condition, op->axes[0]) &&
                     !depends_on(condition, op->axes[1]);
            }));
      }
    }
  }
}

}  // namespace

Function shorten_gemms(const Function& kernel) {
  ir::ValueMap<Predicate> terms;
  find_terms(kernel.body, terms);
  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    if (terms.contains(old)) op.payload = terms.at(old);
    return rewriter.add(std::move(op), old->regions);
  });
}

}  // namespace intarsia::kernel
