#include "graph/known.h"

#include <algorithm>

#include "graph/evaluate.h"

namespace intarsia::graph {
namespace {

/// Above any rank, and any list of pads.
constexpr int64_t kMostSizes = 64;
/// Folding may make a constant of this many elements out of nothing, and take this many steps.
constexpr int64_t kFreeElements = int64_t{1} << 16;
constexpr int64_t kMostSteps = int64_t{1} << 29;

bool is_at_most(const Expr& count, int64_t limit) {
  return count.is_constant() && count.constant_term() <= limit;
}

/// Narrower integers would wrap at ordinary sizes, which an index expression does not.
bool holds_sizes(ElementType type) {
  return type == ElementType::I64 || type == ElementType::I32 || type == ElementType::Bool;
}

/// Sentinels such as "to the end" must not meet arithmetic that refuses overflow.
bool is_moderate(const Expr& e) {
  return e.constant_term() > -Variable::kLargestSize && e.constant_term() < Variable::kLargestSize;
}

std::optional<Expr> apply(Scalar function, const Exprs& operands, ElementType result) {
  if (function == Scalar::Cast && (result == ElementType::I64 || is_moderate(operands[0]))) {
    return result == ElementType::Bool ? select(equality(operands[0], 0), 0, 1) : operands[0];
  }
  const auto symbolic = describe(function).symbolic;
  const bool only_picks = function == Scalar::Min || function == Scalar::Max || function == Scalar::Select;
  if (!symbolic || !(only_picks || std::ranges::all_of(operands, is_moderate))) return std::nullopt;
  return symbolic(operands);
}

}  // namespace

const KnownValues::Knowledge& KnownValues::resolve(const Value& value) {
  // A stack of our own, since a chain of ops may be longer than the call stack allows.
  for (Values pending{value}; !pending.empty();) {
    const Value op = pending.back();
    const size_t waiting = pending.size();
    for (const Operand& operand : op->operands) {
      if (!known_.contains(operand.value)) pending.push_back(operand.value);
    }
    if (pending.size() > waiting) continue;
    if (!known_.contains(op)) known_.emplace(op, derive(*op));
    pending.pop_back();
  }
  return known_.at(value);
}

std::optional<Tensor> KnownValues::fold(const Op& op) {
  std::vector<Tensor> operands;
  int64_t room = kFreeElements;
  for (const Operand& operand : op.operands) {
    const std::optional<Tensor>& tensor = known_.at(operand.value).tensor;
    if (!tensor) return std::nullopt;
    room += operands.emplace_back(*tensor).size();
  }
  const bool is_cheap = is_at_most(product(op.shape()), room) &&
                        is_at_most(product(extents(op.axes)), op.is(kGather) ? INT64_MAX : kMostSteps);
  if (!op.is(kConstant) && !(is_cheap && free_variables(op).empty())) return std::nullopt;
  return evaluate(op, operands);
}

KnownValues::Knowledge KnownValues::derive(const Op& op) {
  // Quantised weights have to reach the pass that makes integer products of them.
  const bool is_quantized = op.is(kElementwise, Scalar::Dequantize) &&
                            is_narrow_integer(op.operand(0)->element()) && product(op.shape()) != 1;
  if (op.def->has_effect || op.is(kPin) || is_quantized) return {};
  Knowledge result{fold(op), {}};
  const Expr count = product(op.shape());
  if (is_float(op.element()) || !is_at_most(count, kMostSizes)) return result;

  Exprs sizes;
  if (result.tensor) {
    for (const ir::Number number : ir::to_numbers(*result.tensor)) sizes.emplace_back(number.integer);
    return {result.tensor, sizes};
  }
  if (!holds_sizes(op.element()) || !std::ranges::all_of(op.shape(), &Expr::is_constant)) return {};
  std::vector<ir::Number> numbers;
  for (int64_t i = 0; i < count.constant_term(); ++i) {
    const auto size = element(op, delinearize(Expr(i), op.shape()));
    if (!size) return {};
    if (size->is_constant()) numbers.push_back({.integer = size->constant_term()});
    sizes.push_back(*size);
  }
  if (numbers.size() == sizes.size())
    result.tensor = to_tensor(op.element(), constant_values(op.shape()), numbers);
  return {result.tensor, sizes};
}

std::optional<Expr> KnownValues::read(const Operand& operand, const Exprs& point) {
  const std::optional<Exprs>& sizes = known_.at(operand.value).sizes;
  const IndexMap place = operand.map->at(point);
  const Expr position = linearize(place.results, operand.value->shape());
  if (!sizes || !place.defined.always() || !position.is_constant()) return std::nullopt;
  return sizes->at(position.constant_term());
}

std::optional<Expr> KnownValues::reduced_element(const Op& op, const Exprs& point) {
  const Exprs box = extents(extra_axes(op));
  if (op.is(kContract) || !is_at_most(product(box), kMostSizes)) return std::nullopt;
  std::optional<Expr> total = identity_of(combiner(op), op.element()).integer;
  for (int64_t i = 0; total && i < product(box).constant_term(); ++i) {
    Exprs full = delinearize(Expr(i), box);
    full.insert(full.begin(), point.begin(), point.end());
    const auto term = read(op.operands[0], full);
    total = term ? apply(combiner(op), {*total, *term}, op.element()) : std::nullopt;
  }
  return total;
}

std::optional<Expr> KnownValues::element(const Op& op, Exprs point) {
  if (op.is(kIndex)) return index::Substitution(op.axes, point)(op.get<Expr>());
  if (is_reduction(op)) return reduced_element(op, point);
  if (op.is(kElementwise)) {
    Exprs operands;
    for (const Operand& operand : op.operands) {
      const auto size = read(operand, point);
      if (!size) return std::nullopt;
      operands.push_back(*size);
    }
    return apply(op.variant.as<Scalar>(), operands, op.element());
  }
  if (op.is(kGather)) {
    point.resize(op.axes.size());
    for (size_t axis = op.rank(); axis < op.axes.size(); ++axis) {
      const auto position = read(op.operands[1 + axis - op.rank()], point);
      if (!position || !is_moderate(*position) || !provably_within(*position, op.axes[axis].extent()))
        return std::nullopt;
      point[axis] = *position;
    }
  }
  const auto first = std::ranges::find_if(
      op.operands, [&](const Operand& operand) { return !operand.map->at(point).defined.never(); });
  return read(*first, point);
}

}  // namespace intarsia::graph
