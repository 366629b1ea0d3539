#include "ir/constant.h"

#include <algorithm>

namespace intarsia::ir {

std::optional<double> uniform_value(const Value& value) {
  if (!value->is(kConstant)) return std::nullopt;
  const auto real = [&](Number x) {
    return is_float(value->element()) ? x.real : static_cast<double>(x.integer);
  };
  const std::vector<Number> numbers = to_numbers(value->get<Tensor>());
  if (numbers.empty() || std::ranges::adjacent_find(numbers, std::not_equal_to(), real) != numbers.end())
    return std::nullopt;
  return real(numbers[0]);
}

}  // namespace intarsia::ir
