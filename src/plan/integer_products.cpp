#include "plan/integer_products.h"

#include <algorithm>
#include <cmath>

#include "graph/channels.h"
#include "graph/indexed.h"
#include "ir/constant.h"
#include "ir/rewriter.h"
#include "plan/carriers.h"
#include "plan/dots.h"

namespace intarsia::plan {
namespace {

using enum ElementType;
using graph::kElementwise;
using ir::Operand;
using ir::Scalar;

constexpr int64_t kLargestTerm = int64_t{255} * 255;
constexpr int64_t kMostIntegerTerms = INT32_MAX / kLargestTerm;
constexpr int64_t kMostFloatTerms = (int64_t{1} << 24) / kLargestTerm;
/// With fewer, most of an instruction's word would be empty.
constexpr int64_t kFewestChannels = 4;

/// Where the instruction takes 16 bits, weights are stored so if they are used this often, and are no more
/// than this many in the whole model. Else they are widened as they are loaded, which halves their traffic.
constexpr int64_t kFewestUses = 16;
constexpr int64_t kMostWideWeights = int64_t{1} << 25;

bool dequantizes_bytes(const Value& value) {
  return value->is(kElementwise, Scalar::Dequantize) && is_byte_code(value->operand(0)->element());
}

/// A dequantised operand of a product.
struct Factor {
  Factor(const Op& product, size_t position)
      : real{graph::unpinned(product.operand(position)), product.map(position)},
        pin(real.value == product.operand(position) ? nullptr : product.operand(position)) {}

  Operand codes() const { return graph::through(real, 0); }
  Operand scale() const { return parameter(1); }
  Operand zero() const { return parameter(2); }
  bool is_constant() const { return codes().value->is(ir::kConstant); }
  bool has_zero() const { return uniform_value(zero().value) != 0; }

  Operand real;
  Value pin;

 private:
  Operand parameter(size_t position) const {
    Operand operand = graph::through(real, position);
    operand.map->defined = {};
    return operand;
  }
};

/// False for constant scales that could leave float32's range when multiplied by others.
bool is_moderate(const Op& scales) {
  return !scales.is(ir::kConstant) || !is_float(scales.element()) ||
         std::ranges::all_of(ir::to_numbers(scales.get<Tensor>()), [](ir::Number scale) {
           return scale.real == 0 || std::abs(std::log2(std::abs(scale.real))) < 60;
         });
}

/// Whether a pin puts a summed axis of the weights innermost. Vectors then run along the sum, which only
/// floats do well.
bool is_pinned_along_sum(const Op& product, const Factor& weights) {
  if (!weights.pin || weights.pin->rank() == 0) return false;
  const Expr& innermost = weights.real.map->results[weights.pin->get<Layout>().digits().back().axis];
  return std::ranges::none_of(graph::result_axes(product),
                              [&](const Variable& axis) { return depends_on(innermost, axis); });
}

bool is_factorable(const Op& product, const Factor& factor) {
  if (!dequantizes_bytes(factor.real.value)) return false;
  const Op& real = *factor.real.value;
  const auto is_outside = [&](const Operand& parameter) {
    return graph::stays_inside(parameter) &&
           std::ranges::none_of(graph::extra_axes(product), [&](const Variable& axis) {
             return depends_on(parameter.map->results, axis);
           });
  };
  return is_outside(factor.scale()) && is_outside(factor.zero()) && is_moderate(*real.operand(1)) &&
         (!factor.pin || (real.map(0).is_identity() && real.operand(0)->shape() == real.shape()));
}

/// Whether a product sums along a long axis that is no window.
bool sums_channels(const Op& product) {
  return std::ranges::any_of(graph::extra_axes(product), [&](const Variable& axis) {
    const auto slides = [&](const Expr& subscript) {
      return depends_on(subscript, axis) &&
             std::ranges::any_of(graph::result_axes(product), [&](const Variable& other) {
               return depends_on(subscript, other) && !depends_on(product.map(1).results, other);
             });
    };
    return axis.extent().range().high >= kFewestChannels &&
           std::ranges::none_of(product.map(0).results, slides);
  });
}

/// Whether each element of an operand meets a whole axis of the result.
bool is_broadcast(const Op& product, const Operand& operand) {
  return std::ranges::any_of(graph::result_axes(product), [&](const Variable& axis) {
    return axis.extent() != 1 && !depends_on(operand.map->results, axis);
  });
}

class ProductRewriter {
 public:
  ProductRewriter(const Function& graph, const machine::Cpu& cpu)
      : nominal_(graph),
        constants_(graph::find_constants(graph)),
        products_(find_products(graph)),
        dot_(choose_dot(cpu)),
        builder_(graph),
        carriers_(builder_, dot_.data) {
    for (const Value& op : products_) {
      for (const Operand& operand : op->operands) {
        if (constants_.contains(operand.value)) weights_ += nominal_(product(operand.value->shape()));
      }
    }
  }

  Function run(const Function& graph) {
    return rewrite(graph, builder_, [&](ir::Rewriter& rewriter, const Value& old) {
      Op op = rewriter.translate(*old);
      if (products_.contains(old)) return rewrite_product(op);
      if (products_.empty() || constants_.contains(old)) return builder_.add(std::move(op));
      if (dequantizes_bytes(old) && !old->operand(0)->is(graph::kInput) &&
          !constants_.contains(old->operand(0))) {
        op.operands[0].value = carriers_.of(op.operand(0));
        op.operands[2].value = convert_codes(builder_, op.operand(2), dot_.data);
      }
      const Value copy = builder_.add(std::move(op));
      if (copy->def->has_result && is_byte_code(copy->element())) carriers_.of(copy);
      return copy;
    });
  }

 private:
  bool is_integer_product(const Op& op) const {
    const bool fits =
        op.element() == I32 || (op.element() == F32 && !is_pinned_along_sum(op, Factor(op, 1)) &&
                                product(extents(graph::extra_axes(op))).range().low <= kMostIntegerTerms);
    return fits && product(extents(op.axes)) != 0 &&
           std::ranges::all_of(std::array{Factor(op, 0), Factor(op, 1)}, [&](const Factor& factor) {
             // Weights of fewer than 8 bits stay packed, and are unpacked inside a float product.
             return is_factorable(op, factor) &&
                    (factor.is_constant() || !constants_.contains(factor.codes().value));
           });
  }

  std::unordered_set<Value> find_products(const Function& graph) const {
    Values products = graph.find(graph::kContract);
    std::erase_if(products, [&](const Value& op) { return !is_integer_product(*op); });
    return {products.begin(), products.end()};
  }

  /// One serves all products, since it decides the type of the tensors between them.
  machine::Dot choose_dot(const machine::Cpu& cpu) const {
    return *std::ranges::find_if(cpu.dots, [&](const machine::Dot& dot) {
      return !dot.largest_weight || std::ranges::all_of(products_, [&](const Value& op) {
        const Factor weights(*op, 1);
        return !weights.pin && takes_weights(dot, *weights.codes().value);
      });
    });
  }

  Operand apply(Scalar function, const std::vector<Operand>& operands, std::optional<ElementType> type = {}) {
    return graph::apply(builder_, function, operands, type);
  }

  /// `codes - zero`, in a type that holds it.
  Operand centred(const Factor& factor, ElementType type) {
    Op op = *factor.real.value;
    op.type.element = type;
    if (!factor.is_constant()) {
      op.operands[1] = {builder_.scalar(type, 1), IndexMap{op.axes, {}, {}}};
      return {builder_.add(std::move(op)), factor.real.map};
    }
    // In plain arithmetic, which folds.
    op.variant = factor.has_zero() ? Scalar::Subtract : Scalar::Cast;
    op.operands.erase(op.operands.begin() + 1, op.operands.begin() + (factor.has_zero() ? 2 : 3));
    for (Operand& operand : op.operands) {
      if (factor.has_zero()) operand.value = convert_codes(builder_, operand.value, type);
    }
    return {builder_.add(std::move(op)), factor.real.map};
  }

  /// An operand of the integer product, with its zero point unless that is known to be 0.
  struct Codes {
    Operand codes;
    std::optional<Operand> zero = {};
  };

  Codes in_type(const Factor& factor, ElementType type) {
    Operand codes = factor.codes();
    Operand zero = factor.zero();

    codes.value = type == dot_.data ? carriers_.of(codes.value) : convert_codes(builder_, codes.value, type);
    zero.value = convert_codes(builder_, zero.value, type);
    if (uniform_value(zero.value) == 0) return {codes};
    return {codes, apply(Scalar::Cast, {zero}, I32)};
  }

  Codes weights_for(const Op& op, const Factor& weights, ElementType sum) {
    if (sum == F32) return {centred(weights, F32)};
    if (is_byte_code(dot_.weights) || !weights.is_constant()) return in_type(weights, dot_.weights);
    const bool is_reused =
        nominal_(product(extents(op.axes))) >= kFewestUses * nominal_(product(weights.real.value->shape()));
    return is_reused && weights_ <= kMostWideWeights ? Codes{centred(weights, dot_.weights)}
                                                     : in_type(weights, I8);
  }

  Operand pinned(const Factor& factor, Operand operand) {
    if (factor.pin) operand.value = graph::move_pin(builder_, *factor.pin, operand.value);
    return operand;
  }

  /// `total` combined with an operand of the product that depends on no summed axis.
  Value combine(Scalar function, const Value& total, const std::optional<Operand>& other, ElementType type) {
    const Variables axes = index::make_axes(total->shape());
    Op op{&kElementwise, function, {type, total->shape()}, axes, {{total, IndexMap::identity(axes)}}};
    if (other) {
      Exprs point = index::to_exprs(axes);
      point.resize(other->map->domain.size());
      op.operands.push_back({other->value, IndexMap{axes, other->map->at(point).results, {}}});
    }
    return builder_.add(std::move(op));
  }

  /// `total - zero * sum(terms)`, over the points where the product has a term.
  Value take_out(const Op& op, const Value& total, const Operand& zero, Operand terms) {
    for (const Operand& operand : op.operands) terms.map->defined.require(operand.map->defined);
    Operand excess = apply(Scalar::Multiply, {graph::sum_over(builder_, terms, graph::extra_axes(op)), zero});
    if (total->element() != I32) excess = apply(Scalar::Cast, {excess}, total->element());
    return combine(Scalar::Subtract, total, excess, total->element());
  }

  /// A depthwise convolution has to gather the terms of a word, which pays only if one instruction then takes
  /// them.
  bool is_better_in_floats(const Op& op, const Factor& data) const {
    return op.element() == F32 && dot_.instructions > 1 && !is_broadcast(op, data.real) &&
           !sums_channels(op) && product(extents(graph::extra_axes(op))).range().high <= kMostFloatTerms;
  }

  /// Adds taps with weights of zero to the last axis of a window, until they fill whole words.
  void fill_words(Op& op) {
    const Variable old = op.axes.back();
    const Variable taps(old.name(), ceil_div(old.extent(), dot_.depth()) * dot_.depth());
    auto& [data, window] = op.operands[0];
    if (!graph::fits_table(old.extent()) || old.extent() == 1 || data->rank() == 0 ||
        stride(window->results.back(), old) != Expr(1))
      return;
    graph::Table table = graph::identity_table(constant_value(old.extent()));
    table.resize(constant_value(taps.extent()), -1);
    // Only plain sums stay true beyond the range that they were simplified for.
    const bool is_plain = std::ranges::all_of(op.operands, [&](const Operand& operand) {
      return stride(index::linearize(operand.map->results, operand.value->shape()), old).has_value();
    });
    auto& [weights, tap] = op.operands[1];
    if (!is_plain || weights->rank() == 0 || weights->is(graph::kPin) || tap->results.back() != old) return;
    weights = graph::pick_channels(builder_, weights, weights->rank() - 1, table);
    op.axes.back() = taps;
    for (Operand& operand : op.operands) {
      operand.map = operand.map->substitute({old, taps});
      operand.map->domain = op.axes;
    }
    window->defined.require(ir::Predicate::within(window->results.back(), data->shape().back()));
  }

  Value rewrite_product(const Op& op) {
    Factor data(op, 0);
    Factor weights(op, 1);
    if (data.is_constant() && !weights.is_constant()) std::swap(data, weights);
    const ElementType sum = is_better_in_floats(op, data) ? F32 : I32;
    const Codes x = sum == F32 ? Codes{centred(data, F32)} : in_type(data, dot_.data);
    const Codes w = weights_for(op, weights, sum);
    Op contraction{&graph::kContract,
                   {},
                   {sum, op.shape()},
                   op.axes,
                   {pinned(data, x.codes), pinned(weights, w.codes)},
                   {},
                   {},
                   op.origins};
    for (const Factor& factor : {data, weights}) inherit_origins(contraction, *factor.real.value);
    if (sum == I32 && is_broadcast(op, data.real) && !sums_channels(op) && weights.is_constant() &&
        op.axes.size() > op.rank())
      fill_words(contraction);
    Value total = builder_.add(std::move(contraction));
    if (w.zero) total = take_out(op, total, *w.zero, x.codes);
    if (x.zero)
      total = take_out(op, total, *x.zero, weights.has_zero() ? centred(weights, I32) : weights.codes());

    if (sum != op.element()) total = combine(Scalar::Cast, total, std::nullopt, op.element());
    if (uniform_value(data.scale().value) == 1 && uniform_value(weights.scale().value) == 1) return total;
    return combine(Scalar::Multiply, total, apply(Scalar::Multiply, {data.scale(), weights.scale()}),
                   op.element());
  }

  NominalSizes nominal_;
  std::unordered_set<Value> constants_, products_;
  machine::Dot dot_;
  int64_t weights_ = 0;
  ir::Builder builder_;
  Carriers carriers_;
};

}  // namespace

Function use_integer_products(const Function& graph, const machine::Cpu& cpu) {
  return ProductRewriter(graph, cpu).run(graph);
}

}  // namespace intarsia::plan
