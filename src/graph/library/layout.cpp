#include "graph/library/layout.h"

namespace intarsia::graph {

Array to_stored(const Array& x, const ir::Layout& layout) {
  const Value pinned = pin(Pin::Result, x, layout).value();
  return x.with(x.builder().view(pinned, layout.inverse(x.shape()), x.scalar(0).value()));
}

Array from_stored(const Array& stored, const ir::Layout& layout, const Exprs& shape) {
  IndexMap map{index::make_axes(shape), Exprs(stored.rank()), {}};
  Exprs rest = index::to_exprs(map.domain);
  for (size_t i = map.results.size(); i-- > 0;) {
    const auto [axis, block] = layout.digits()[i];
    map.results[i] = block > 0 ? rest[axis] % block : rest[axis];
    if (block > 0) rest[axis] = rest[axis] / block;
  }
  return pin(Pin::Result, stored.with(stored.builder().view(stored.value(), std::move(map))), layout);
}

}  // namespace intarsia::graph
