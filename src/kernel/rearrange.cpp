#include "kernel/rearrange.h"

#include "ir/rewriter.h"

namespace intarsia::kernel {

Function rearrange(const Function& kernel, const ir::ValueMap<Arrangement>& arrangements) {
  if (arrangements.empty()) return kernel;
  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    if (const auto own = arrangements.find(old); own != arrangements.end()) {
      op.type.shape = own->second.shape;
      op.payload = Layout::row_major(op.rank());
    }
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const auto found = arrangements.find(old->operand(i));
      std::optional<IndexMap>& map = op.operands[i].map;
      if (map && found != arrangements.end()) map->results = found->second.map.at(map->results).results;
    }
    return rewriter.add(std::move(op), old->regions);
  });
}

}  // namespace intarsia::kernel
