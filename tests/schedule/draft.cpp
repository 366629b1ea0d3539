#include "schedule/draft.h"

#include <algorithm>

namespace intarsia::test {

using graph::Array;
using ir::Expr;
using ir::Exprs;

Draft::Draft(Random& random, Sizes sizes)
    : random_(random), sizes_(sizes), common_size_(random.pick({2, 3, 4, 5, 8, 9, 16, 17})) {}

/// Favours small sizes, and those next to a whole number of vectors.
int64_t Draft::draw(int64_t least, int64_t most) {
  int64_t size = random_.between(1, random_.one_in(3) ? 5 : most);
  if (random_.one_in(3)) size = size / 8 * 8 + random_.between(-1, 1);
  return std::max({std::min(size, most), least, int64_t{1}});
}

int64_t Draft::fixed_size(int64_t most) {
  if (sizes_ == Sizes::Equal) return std::min(common_size_, most);
  int64_t size = draw(1, most);
  while (size < most && !drawn_.insert(size).second) ++size;
  return size;
}

Expr Draft::size(int64_t most, int64_t least) {
  if (sizes_ != Sizes::Free || random_.one_in(3)) return std::max(fixed_size(most), least);
  return varying({draw(least, most), draw(least, most), draw(least, random_.one_in(4) ? most : 1),
                  random_.one_in(2) ? least : draw(least, most)});
}

Exprs Draft::shape(int most_axes, int64_t most) {
  Exprs shape(random_.between(1, most_axes));
  for (Expr& extent : shape) extent = size(most);
  return shape;
}

Expr Draft::varying(const PerCall& values) {
  const auto stand_in = ir::Variable::size(fmt::format("drawn{}", values_.size()));
  values_[stand_in] = values;
  return stand_in;
}

Draft::PerCall Draft::values_of(const Expr& e) {
  PerCall values{};
  for (int call = 0; call < kCalls; ++call) {
    values[call] = index::evaluate(e, [&](const ir::Variable& size) {
      if (!values_.contains(size)) {
        const PerCall derived =
            values_of(*std::ranges::find(builder_.function().sizes, size, &ir::Size::symbol)->value);
        values_[size] = derived;
      }
      return values_.at(size)[call];
    });
  }
  return values;
}

Array Draft::input(const Exprs& shape, ElementType type) {
  Exprs declared = shape;
  for (Expr& extent : declared) {
    if (extent.is_constant()) continue;
    const PerCall values = values_of(extent);
    extent = builder_.free_size("");
    values_[builder_.function().sizes.back().symbol] = values;
  }
  inputs_.push_back({{type, declared}, {}});
  return {builder_, builder_.input(fmt::format("x{}", inputs_.size()), {type, declared})};
}

Array Draft::parameter(const Exprs& shape, ElementType type) {
  if (!std::ranges::all_of(shape, &Expr::is_constant) || random_.one_in(3)) return input(shape, type);
  return {builder_, builder_.constant(random_.tensor(type, constant_values(shape)))};
}

Array Draft::companion(const Array& x) {
  Exprs shape(x.shape().begin() + (random_.one_in(3) ? random_.between(0, x.rank()) : 0), x.shape().end());
  for (Expr& extent : shape) {
    if (random_.one_in(3)) {
      extent = 1;
    } else if (!extent.is_constant()) {
      PerCall values = values_of(extent);
      values[random_.between(0, kCalls - 1)] = 1;
      extent = varying(values);
    }
  }
  return parameter(shape, x.element());
}

Array Draft::indices(const Exprs& shape, const Expr& size) {
  Array positions = input(shape, random_.one_in(3) ? ElementType::I32 : ElementType::I64);
  inputs_.back().indexed_size = size;
  return positions;
}

void Draft::output(const Array& x) { builder_.output(fmt::format("y{}", ++outputs_), x.value()); }

int64_t Draft::work() {
  PerCall totals{};
  for (const ir::Value& op : builder_.function().body) {
    PerCall points;
    points.fill(1);
    // An empty axis counts as 1, since the loops around it still run.
    for (const Expr& extent : op->axes.empty() ? op->shape() : extents(op->axes)) {
      const PerCall values = values_of(extent);
      for (int call = 0; call < kCalls; ++call) points[call] *= std::max<int64_t>(values[call], 1);
    }
    for (int call = 0; call < kCalls; ++call) totals[call] += points[call];
  }
  return std::ranges::max(totals);
}

Sample Draft::finish() {
  std::vector<Tensors> calls(builder_.function().sizes.empty() ? 1 : kCalls);
  for (size_t call = 0; call < calls.size(); ++call) {
    for (const auto& [type, indexed_size] : inputs_) {
      std::vector<int64_t> shape;
      for (const Expr& extent : type.shape) shape.push_back(values_of(extent)[call]);
      const int64_t limit = values_of(indexed_size.value_or(0))[call];
      calls[call].push_back(indexed_size ? random_.integers(type.element, shape, -limit, limit - 1)
                                         : random_.tensor(type.element, shape));
    }
  }
  return {builder_.finish(), std::move(calls)};
}

}  // namespace intarsia::test
