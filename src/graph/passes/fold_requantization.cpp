#include "graph/passes/fold_requantization.h"

#include <algorithm>
#include <cmath>

#include "graph/indexed.h"
#include "ir/constant.h"
#include "ir/rewriter.h"

namespace intarsia::graph {
namespace {

using enum Scalar;

/// Bounds the recursion through an epilogue.
constexpr int kMostDepth = 8;
/// Terms may cancel. Up to this size, what they lose to rounding is far less than a step.
constexpr double kMostSteps = 0x1p19;
constexpr double kLeastQuotient = 0x1p-100;

class RequantizationFolder {
 public:
  explicit RequantizationFolder(const Function& graph) : users_(find_users(graph)), builder_(graph) {}

  Function run(const Function& graph) {
    return rewrite(graph, builder_, [&](ir::Rewriter& rewriter, const Value& old) {
      const auto scale = old->is(kElementwise, Quantize) ? uniform_value(old->operand(1)) : std::nullopt;
      if (!scale || *scale <= 0) return rewriter.copy(old);
      scale_ = *scale;
      const Value steps = divide(rewriter, without_idle_clamps(*old), 0);
      if (!steps) return rewriter.copy(old);
      Op op = rewriter.translate(*old);
      op.operands[0].value = steps;
      op.operands[1] = {builder_.scalar(ElementType::F32, 1), IndexMap{op.axes, {}, {}}};
      inherit_origins(op, *old->operand(0));
      return builder_.add(std::move(op));
    });
  }

 private:
  Value without_idle_clamps(const Op& quantize) const {
    const auto zero = uniform_value(quantize.operand(2));
    Value x = quantize.operand(0);
    while (zero && (x->is(kElementwise, Max) || x->is(kElementwise, Min)) && x->map(0).is_identity() &&
           x->operand(0)->type == x->type) {
      const auto bound = uniform_value(x->operand(1));
      const auto last = static_cast<double>(identity_of(x->variant.as<Scalar>(), quantize.element()).integer);
      if (!bound || (*bound / scale_ + *zero - last) * (x->variant == Max ? 1 : -1) >= 0.5) break;
      x = Value(x->operand(0));
    }
    return x;
  }

  /// Null unless each quotient is 0, or is far from underflow and at most `limit`.
  Value divide_constant(const Op& constant, double limit) {
    std::vector<ir::Number> numbers = ir::to_numbers(constant.get<Tensor>());
    for (ir::Number& number : numbers) {
      number.real /= scale_;
      const bool is_moderate = std::abs(number.real) >= kLeastQuotient && std::abs(number.real) <= limit;
      if (number.real != 0 && !is_moderate) return nullptr;
    }
    return builder_.constant(to_tensor(constant.element(), constant.get<Tensor>().shape(), numbers));
  }

  /// An old value over the scale, or null if that would not be free.
  Value divide(const ir::Rewriter& rewriter, const Value& old, int depth) {
    if (old->is(kConstant)) return divide_constant(*old, kMostSteps);
    const bool is_repeatable = users_.at(old).size() == 1 || old->is(kElementwise, Dequantize);
    if (!old->is(kElementwise) || !is_repeatable || depth == kMostDepth) return nullptr;
    Op op = rewriter.translate(*old);
    if (op.variant == Multiply || op.variant == Dequantize) {
      if (!op.operand(1)->is(kConstant)) return nullptr;
      op.operands[1].value = divide_constant(*op.operand(1), kMostSteps / 256);
      return op.operand(1) ? builder_.add(std::move(op)) : nullptr;
    }
    if (op.variant != Add && op.variant != Max && op.variant != Min) return nullptr;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      op.operands[i].value = divide(rewriter, old->operand(i), depth + 1);
      if (!op.operand(i)) return nullptr;
    }
    if (op.variant == Add && op.operand(0)->is(kElementwise, Multiply) &&
        op.operand(0)->shape() == op.shape()) {
      inherit_origins(op, *op.operand(0));
      op.variant = MultiplyAdd;
      op.operands = {through(op.operands[0], 0), through(op.operands[0], 1), op.operands[1]};
    }
    return builder_.add(std::move(op));
  }

  ir::ValueMap<Values> users_;
  ir::Builder builder_;
  /// Of the quantize in hand.
  double scale_ = 1;
};

}  // namespace

Function fold_requantization(const Function& graph) { return RequantizationFolder(graph).run(graph); }

}  // namespace intarsia::graph
