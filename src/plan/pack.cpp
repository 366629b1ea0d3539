#include "plan/pack.h"

#include <algorithm>

#include "index/walk.h"
#include "support/dispatch.h"

namespace intarsia::plan {
namespace {

using index::Exprs;
using index::IndexMap;

/// Copies between the stored form and the row-major one, in either direction.
void transfer(const Tensor& from, const Tensor& to, const index::Layout& layout, bool packs) {
  const std::vector<int64_t>& sizes = (packs ? from : to).shape();
  const Exprs shape(sizes.begin(), sizes.end());
  IndexMap offsets = layout.inverse(shape);
  offsets.results = {linearize(offsets.results, shape),
                     linearize(index::to_exprs(offsets.domain), extents(offsets.domain))};
  if (!packs) std::ranges::reverse(offsets.results);
  dispatch(from.type(), [&]<class T>(T) {
    const std::span<const T> source = from.elements<T>();
    const std::span<T> target = to.elements<T>();
    walk(offsets, [&](const index::Run& run) {
      for (int64_t i = 0; i < run.length; ++i) target[run.at(1, i)] = source[run.at(0, i)];
    });
  });
}

}  // namespace

Tensor pack(const Tensor& tensor, const index::Layout& layout) {
  if (layout == index::Layout::row_major(tensor.shape().size())) return tensor;
  const Tensor stored(
      tensor.type(),
      constant_values(layout.stored_shape(Exprs(tensor.shape().begin(), tensor.shape().end()))));
  if (stored.size() > tensor.size()) std::ranges::fill(stored.bytes(), std::byte{0});
  transfer(tensor, stored, layout, true);
  return stored;
}

Tensor unpack(const Tensor& stored, const index::Layout& layout, const std::vector<int64_t>& shape) {
  const Tensor tensor(stored.type(), shape);
  transfer(stored, tensor, layout, false);
  return tensor;
}

}  // namespace intarsia::plan
