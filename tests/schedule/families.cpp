// No statement draws twice in operands whose order C++ leaves open, so a seed means one graph everywhere.
// Rounded values meet only continuous functions, since a jump would turn a rounding error into a failure.

#include "schedule/families.h"

#include "graph/library/gather.h"
#include "graph/library/math.h"
#include "graph/library/matmul.h"
#include "graph/library/normalize.h"
#include "graph/library/quantize.h"
#include "graph/library/reduce.h"
#include "graph/library/reshape.h"
#include "graph/library/window.h"

namespace intarsia::test {
namespace {

using graph::Array;
using graph::Axes;
using graph::KeepAxes;
using graph::Scalar;
using ir::Expr;
using ir::Exprs;
using enum ElementType;

Array float_step(Draft& draft, const Array& x) {
  switch (draft.random().between(0, 11)) {
    case 0:
      return relu(x);
    case 1:
      return leaky_relu(x, 0.125);
    case 2:
      return x * sigmoid(x);
    case 3:
      return gelu(x);
    case 4:
      return tanh(x * 0.25);
    case 5:
      return log(abs(x) + 1.0);
    case 6:
      return x / sqrt(abs(draft.companion(x)) + 1.0);
    case 7:
      return minimum(x, draft.companion(x));
    case 8:
    case 9:
      return x * draft.companion(x);
    default:
      return x + draft.companion(x);
  }
}

Array integer_step(Draft& draft, const Array& x) {
  using enum Scalar;
  Random& random = draft.random();
  if (x.element() == Bool)
    return graph::elementwise(random.pick({And, Or, Xor, Min, Max}), {x, draft.companion(x)});
  if (random.one_in(5)) return graph::elementwise(random.pick({Negate, Abs}), {x});
  if (random.one_in(5)) return where(less(x, draft.companion(x)), ~x, x);
  return graph::elementwise(
      random.pick({Add, Subtract, Multiply, Divide, Min, Max, And, Xor, ShiftLeft, ShiftRight}),
      {x, draft.companion(x)});
}

/// Up to `most` elementwise steps.
Array chain(Draft& draft, Array x, int most) {
  for (int64_t steps = draft.random().between(0, most); steps > 0; --steps) {
    x = is_float(x.element()) ? float_step(draft, x) : integer_step(draft, x);
  }
  return x;
}

Array prologue(Draft& draft, const Array& x) { return draft.random().one_in(2) ? chain(draft, x, 2) : x; }

ElementType any_type(Random& random) { return random.pick({F32, F32, F32, I64, I8, Bool, U8, I16, I32}); }

/// An input, which may arrive with its axes in another order.
Array operand(Draft& draft, const Exprs& shape, ElementType type = F32) {
  if (!draft.random().one_in(3)) return draft.input(shape, type);
  const Axes order = draft.random().permutation(std::ssize(shape));
  Exprs stored(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) stored[order[i]] = shape[i];
  return transpose(draft.input(stored, type), order);
}

Array any_tensor(Draft& draft, ElementType type) {
  const bool is_long = draft.random().one_in(4);
  return operand(draft, draft.shape(is_long ? 2 : 4, is_long ? 700 : 40), type);
}

Axes some_axes(Random& random, const Array& x) {
  Axes axes = random.permutation(x.rank());
  axes.resize(random.between(1, x.rank()));
  return axes;
}

/// A window, and an input that it fits. `is_pool` keeps an element of the input in every window.
std::pair<graph::Window, Array> windowed_input(Draft& draft, const Expr& channels, bool is_pool,
                                               ElementType type = F32) {
  Random& random = draft.random();
  graph::Window window(random.pick({1, 2, 2, 2, 3}));
  Exprs shape{draft.size(3), channels};
  for (graph::WindowAxis& axis : window) {
    axis = {random.pick({1, 2, 3, 3, 5}), random.pick({1, 1, 2, 3}), random.pick({1, 1, 1, 2})};
    const int64_t span = constant_value(axis.span());
    const int64_t most = random.one_in(3) ? 0 : is_pool ? span / 2 : span;
    axis.padding = {random.between(0, most), random.between(0, most)};
    axis.may_overhang = is_pool && random.one_in(3);
    const int64_t least = span - constant_value(axis.padding.before + axis.padding.after);
    shape.push_back(draft.size(60 / std::ssize(window), std::max(least, is_pool ? axis.dilation : 1)));
  }
  return {window, prologue(draft, operand(draft, shape, type))};
}

Array convolve_to(Draft& draft, const Array& x, const graph::Window& window, int64_t outputs,
                  int64_t groups) {
  Exprs shape{outputs * groups, x.size(1) / groups};
  for (const graph::WindowAxis& axis : window) shape.push_back(axis.taps);
  return convolve(x, draft.parameter(shape), window, groups);
}

Array convolution(Draft& draft, int64_t groups, int64_t inputs, int64_t outputs) {
  const auto [window, x] = windowed_input(draft, groups * inputs, false);
  Array y = convolve_to(draft, x, window, outputs, groups);
  if (draft.random().one_in(2)) return y;
  const auto statistic = [&] { return draft.parameter({groups * outputs}); };
  return batch_norm(y, {statistic(), statistic(), statistic(), abs(statistic())}, 0.5);
}

Array dense_convolution(Draft& draft) {
  const int64_t inputs = draft.fixed_size(40);
  return convolution(draft, 1, inputs, draft.fixed_size(100));
}

Array grouped_convolution(Draft& draft) {
  const int64_t groups = draft.random().between(2, 5);
  const int64_t inputs = draft.fixed_size(12);
  return convolution(draft, groups, inputs, draft.fixed_size(36));
}

Array depthwise_convolution(Draft& draft) {
  const int64_t groups = draft.fixed_size(70);
  return convolution(draft, groups, 1, draft.random().pick({1, 1, 1, 2, 3}));
}

/// With a scale that is a power of two, so that floats hold every sum exactly. The zero point is one for each
/// position along `axis`, if that is given.
Array dequantized(Draft& draft, const Array& codes, ElementType real, std::optional<int> axis = {}) {
  Random& random = draft.random();
  Exprs shape;
  if (axis && codes.size(*axis).is_constant() && random.one_in(2)) {
    shape.assign(codes.rank() - *axis, 1);
    shape[0] = codes.size(*axis);
  }
  const Array zero = random.one_in(3) ? codes.scalar(0) : draft.parameter(shape, codes.element());
  return dequantize(codes, codes.with(codes.builder().scalar(real, real == F32 ? 0x1p-7 : 1)), zero);
}

/// Some have only 7 bits, which another instruction takes.
Array weight_codes(Draft& draft, const Array& x, const Exprs& shape) {
  Random& random = draft.random();
  if (!std::ranges::all_of(shape, &Expr::is_constant) || !random.one_in(3))
    return draft.parameter(shape, random.pick({I8, I8, U8}));
  return x.with(x.builder().constant(random.integers(I8, constant_values(shape), -64, 64)));
}

Array integer_convolution(Draft& draft) {
  Random& random = draft.random();
  const ElementType real = random.pick({F32, F32, I32});
  const int64_t groups = random.pick({int64_t{1}, int64_t{1}, int64_t{3}, draft.fixed_size(40)});
  const int64_t inputs = groups > 3 ? 1 : random.pick({int64_t{1}, int64_t{3}, draft.fixed_size(20)});
  const int64_t outputs = groups > 3 ? 1 : draft.fixed_size(40);
  const auto [window, x] = windowed_input(draft, groups * inputs, false, random.pick({U8, U8, I8}));
  Exprs shape{outputs * groups, inputs};
  for (const graph::WindowAxis& axis : window) shape.push_back(axis.taps);
  const Array weights = dequantized(draft, weight_codes(draft, x, shape), real, 0);
  return convolve(dequantized(draft, x, real), weights, window, groups);
}

Array integer_product(Draft& draft) {
  Random& random = draft.random();
  const ElementType real = random.pick({F32, I32});
  const Expr depth = draft.size(70);
  const Expr rows = draft.size(30);
  const Array a = operand(draft, {rows, depth}, random.pick({U8, U8, I8}));
  const Array b = dequantized(draft, weight_codes(draft, a, {depth, draft.size(70)}), real, 1);
  Array y = matmul(dequantized(draft, a, real, 0), b);
  if (real == I32 || random.one_in(2)) return y;
  const Array zero = draft.parameter({}, random.pick({U8, I8}));
  return quantize(random.one_in(2) ? relu(y) : y, y.scalar(0x1p-4), zero);
}

Array pooling(Draft& draft) {
  const auto [window, x] = windowed_input(draft, draft.size(40), true);
  if (draft.random().one_in(2)) return max_pool(x, window);
  return average_pool(x, window, static_cast<graph::CountPadding>(draft.random().one_in(2)));
}

Array matrix_product(Draft& draft) {
  Random& random = draft.random();
  const ElementType type = random.one_in(5) ? random.pick({I64, I32, I8}) : F32;
  const Expr depth = draft.size(random.one_in(4) ? 1100 : 70);
  Exprs left{draft.size(70), depth};
  Exprs right{depth, draft.size(140)};
  const int64_t batch_axes = random.pick({0, 0, 1, 2});
  for (int64_t i = 0; i < batch_axes; ++i) {
    const Expr batch = draft.size(5);
    left.insert(left.begin(), random.one_in(4) ? 1 : batch);
    right.insert(right.begin(), random.one_in(4) ? 1 : batch);
  }
  if (random.one_in(3)) right.erase(right.begin(), right.end() - 2);
  if (random.one_in(6)) (random.one_in(2) ? left : right) = {depth};
  const Array a = prologue(draft, operand(draft, left, type));
  return matmul(
      a, random.one_in(2) ? draft.parameter(right, type) : prologue(draft, operand(draft, right, type)));
}

Array reduction(Draft& draft) {
  using enum Scalar;
  Random& random = draft.random();
  const Array x = prologue(draft, any_tensor(draft, any_type(random)));
  const Axes axes = some_axes(random, x);
  const auto keep = static_cast<KeepAxes>(random.one_in(2));
  if (x.element() == Bool) return reduce(random.pick({Min, Max}), x, axes, keep);
  if (x.element() != F32) return reduce(random.pick({Add, Multiply, Min, Max}), x, axes, keep);
  if (random.one_in(3)) return random.one_in(2) ? mean(x, axes, keep) : log_sum_exp(x, axes, keep);
  if (random.one_in(6)) return reduce(Multiply, maximum(minimum(x, 1.0), -1.0), axes, keep);
  return reduce(random.pick({Add, Min, Max}), x, axes, keep);
}

std::pair<Array, Axes> rows(Draft& draft) {
  const Array x = prologue(draft, any_tensor(draft, F32));
  return {x, draft.random().one_in(2) ? Axes{-1} : some_axes(draft.random(), x)};
}

Array softmax_rows(Draft& draft) {
  const auto [x, axes] = rows(draft);
  return draft.random().one_in(3) ? log_softmax(x * 8.0, axes) : softmax(x * 8.0, axes);
}

Array normalization(Draft& draft) {
  const auto [x, axes] = rows(draft);
  const graph::Standardized result = standardize(x, axes, 0.01);
  if (draft.random().one_in(4)) draft.output(result.inverse_deviation);
  return result.values;
}

Array gathering(Draft& draft) {
  Random& random = draft.random();
  Exprs shape = draft.shape(3, 40);
  const int64_t axis = random.between(0, std::ssize(shape) - 1);
  const Expr size = shape[axis] = draft.size(40, 1);
  const Array x = prologue(draft, operand(draft, shape, any_type(random)));
  if (random.one_in(2))
    return take(x, draft.indices(random.one_in(5) ? Exprs{} : draft.shape(2, 20), size), axis);
  shape[axis] = draft.size(40);
  return take_along_axis(x, draft.indices(shape, size), axis);
}

/// Interleaves `groups` equal parts of an axis.
Array shuffle(const Array& x, int64_t axis, int64_t groups) {
  Exprs split = x.shape();
  split[axis] = x.size(axis) / groups;
  split.insert(split.begin() + axis, groups);
  return reshape(swap_axes(reshape(x, split), axis, axis + 1), x.shape());
}

Array move_once(Draft& draft, const Array& x) {
  Random& random = draft.random();
  const int64_t axis = random.between(0, x.rank() - 1);
  Exprs shape = x.shape();
  switch (random.between(0, 6)) {
    case 0:
      return transpose(x, random.permutation(x.rank()));
    case 1:
      return slice(
          x, {{axis, random.between(0, 2), random.pick<int64_t>({INT64_MAX, -1}), random.between(1, 5)}});
    case 2:
      return slice(x, {{axis, random.between(-2, -1), INT64_MIN, random.between(-2, -1)}});
    case 3: {
      std::vector<graph::Padding> paddings(x.rank());
      for (graph::Padding& padding : paddings) {
        if (random.one_in(2)) padding = {random.between(0, 3), random.between(0, 9)};
      }
      return pad(x, paddings, random.one_in(2) ? x.scalar(0) : draft.parameter({}, x.element()));
    }
    case 4: {
      shape[axis] = draft.size(20);
      const Array other = prologue(draft, draft.parameter(shape, x.element()));
      return graph::concat(random.one_in(3) ? graph::Arrays{x, other, x} : graph::Arrays{other, x}, axis);
    }
    case 5:
      return shuffle(graph::concat({x, draft.input(shape, x.element())}, axis), axis, 2);
    default:
      if (axis == 0) return x;
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
      return reshape(x, shape);
  }
}

Array movement(Draft& draft) {
  const ElementType type = any_type(draft.random());
  Array x = operand(draft, draft.shape(4, 36), type);
  for (int64_t steps = draft.random().between(1, 3); steps > 0; --steps)
    x = prologue(draft, move_once(draft, x));
  return x;
}

Array elementwise_chain(Draft& draft) {
  Random& random = draft.random();
  Array x = any_tensor(draft, any_type(random));
  if (x.element() == F32) {
    // Scaling by a power of two is exact, and takes some values out of a byte's range.
    x = graph::elementwise(random.pick({Scalar::Floor, Scalar::Ceil, Scalar::Round, Scalar::Negate}),
                           {x * 256.0});
    return chain(draft, cast(x, any_type(random)), 2);
  }
  x = chain(draft, x, 4);
  return cast(x, random.pick({I64, I8, Bool, U8, U16, U32, U64}));
}

/// Convolutions whose layouts meet in concatenations, shuffles, residuals and pools.
Array network(Draft& draft) {
  Random& random = draft.random();
  const graph::Window point(2, {1});
  const graph::Window square(2, {3, 1, 1, {1, 1}});
  Array x = draft.input({draft.size(2), draft.fixed_size(8), draft.size(12, 1), draft.size(12, 1)});
  const auto layer = [&](const Array& from, int64_t outputs) {
    return relu(convolve_to(draft, from, random.one_in(2) ? point : square, outputs, 1) * 0.125);
  };
  x = layer(x, draft.fixed_size(36));
  for (int64_t steps = random.between(1, 3); steps > 0; --steps) {
    const int64_t channels = constant_value(x.size(1));
    switch (random.between(0, 5)) {
      case 0:
        x = x + layer(x, channels);
        break;
      case 1:
        x = shuffle(graph::concat({x, layer(x, channels)}, 1), 1, 2);
        break;
      case 2:
        x = convolve_to(draft, x, square, 1, channels);
        break;
      case 3:
        x = max_pool(x, graph::Window(2, {3, 2, 1, {1, 1}}));
        break;
      case 4:
        x = x * sigmoid(layer(mean(x, {2, 3}, KeepAxes::Yes), channels));
        break;
      default:
        draft.output(x);
        x = layer(slice(x, {{1, channels / 2, channels}}), draft.fixed_size(36));
    }
  }
  return x;
}

/// Every scale is a power of two and every sum is short, so floats are exact, and ties round alike.
Array integer_network(Draft& draft) {
  Random& random = draft.random();
  const ElementType type = random.pick({U8, U8, I8});
  const auto rounded = [&](const Array& x) {
    const Array scale = x.scalar(random.pick({0x1p-4, 0x1p-4, 0x1p-3}));
    const Array zero = x.with(x.builder().scalar(type, random.pick({0.0, 0.0, 101.0})));
    return dequantize(quantize(x, scale, zero), scale, zero);
  };
  const auto layer = [&](const Array& x, int64_t outputs, int64_t groups, int64_t taps) {
    const graph::Window window(2, {taps, 1, 1, {taps / 2, taps / 2}});
    const Array codes = x.with(
        x.builder().constant(random.tensor(I8, {outputs, constant_value(x.size(1)) / groups, taps, taps})));
    const Array y = convolve(x, dequantize(codes, x.scalar(0x1p-9), codes.scalar(0)), window, groups) + 0.25;
    return rounded(random.one_in(2) ? relu(y) : y);
  };
  Array x = rounded(draft.input({draft.size(2), 3, draft.size(8, 1), draft.size(18, 1)}) * 8.0);
  x = layer(x, 2 * draft.fixed_size(18), 1, 3);
  for (int64_t steps = random.between(1, 4); steps > 0; --steps) {
    const int64_t channels = constant_value(x.size(1));
    const int64_t step = random.between(0, 5);
    if (step == 0) x = rounded(x + layer(x, channels, 1, 1));
    if (step == 1) x = layer(x, channels, channels, 3);
    if (step == 2) x = max_pool(x, graph::Window(2, {3, 2, 1, {1, 1}}));
    if (step == 3) x = rounded(pad(x, {{}, {}, {1, 0}, {0, 2}}, x.scalar(0)));
    if (step < 4) continue;
    const graph::Arrays halves = split(x, 1, {channels / 2, channels / 2});
    const Array joined = graph::concat({halves[0], layer(rounded(halves[1]), channels / 2, 1, 1)}, 1);
    x = shuffle(random.one_in(2) ? rounded(joined) : joined, 1, 2);
  }
  return random.one_in(2) ? layer(rounded(x), draft.fixed_size(20), 1, 1) : x;
}

Array attention(Draft& draft) {
  const Expr heads = draft.fixed_size(3);
  const Expr width = draft.fixed_size(20);
  const Array x = draft.input({draft.size(2), draft.size(36), heads * width});
  const auto project = [&] {
    const Array y = matmul(x, draft.parameter({heads * width, heads * width})) * 0.25;
    return swap_axes(reshape(y, {x.size(0), x.size(1), heads, width}), 1, 2);
  };
  const graph::Arrays parts{project(), project(), project()};
  const Array weights = softmax(matmul(parts[0], swap_axes(parts[1], 2, 3)), {-1});
  return standardize(x + reshape(swap_axes(matmul(weights, parts[2]), 1, 2), x.shape()), {-1}, 0.01).values;
}

constexpr std::array kFamilies = std::to_array<Family>({
    {"DenseConvolution", dense_convolution},
    {"GroupedConvolution", grouped_convolution},
    {"DepthwiseConvolution", depthwise_convolution},
    {"Pooling", pooling},
    {"MatrixProduct", matrix_product},
    {"IntegerConvolution", integer_convolution},
    {"IntegerProduct", integer_product},
    {"IntegerNetwork", integer_network},
    {"Reduction", reduction},
    {"Softmax", softmax_rows},
    {"Normalization", normalization},
    {"Gather", gathering},
    {"Movement", movement},
    {"Elementwise", elementwise_chain},
    {"Network", network},
    {"Attention", attention},
});

}  // namespace

std::span<const Family> families() { return kFamilies; }

Sample draw_sample(const Family& family, uint64_t seed, int64_t most_work) {
  uint64_t mixed = seed;
  for (const char letter : family.name) mixed = mixed * 31 + letter;
  Random random(mixed);
  const std::array turns{Sizes::Distinct, Sizes::Free, Sizes::Equal, Sizes::Free};
  while (true) {
    Draft draft(random, turns[seed % turns.size()]);
    const Array result = chain(draft, family.draw(draft), 2);
    const bool is_transposed = random.one_in(4);
    draft.output(is_transposed ? transpose(result, random.permutation(result.rank())) : result);
    if (draft.work() <= most_work) return draft.finish();
  }
}

}  // namespace intarsia::test
