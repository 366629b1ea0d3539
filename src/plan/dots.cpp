#include "plan/dots.h"

#include <algorithm>

namespace intarsia::plan {
bool takes_weights(const machine::Dot& dot, const ir::Op& weights) {
  if (!dot.largest_weight) return weights.element() == dot.weights || weights.element() == ElementType::I8;
  return weights.is(ir::kConstant) && weights.element() == ElementType::I8 &&
         std::ranges::all_of(weights.get<Tensor>().elements<int8_t>(),
                             [&](int8_t weight) { return std::abs(weight) <= *dot.largest_weight; });
}

}  // namespace intarsia::plan
