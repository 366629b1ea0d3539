#include "kernel/tile/find_reduction.h"

#include <algorithm>
#include <set>

#include "kernel/tile/ops.h"

namespace intarsia::kernel {
namespace {

using enum Scalar;

class Separator {
 public:
  Separator(Builder& builder, const std::function<bool(const Value&)>& is_old)
      : builder_(builder), is_old_(is_old) {}

  bool uses_old(const Value& value) {
    if (const auto known = uses_.find(value); known != uses_.end()) return known->second;
    return uses_[value] =
               is_old(value) ||
               (value->is(kApply) && std::ranges::any_of(value->operands, [&](const ir::Operand& operand) {
                  return uses_old(operand.value);
                }));
  }

  /// The value without the old element. Null if that leaves nothing.
  Value rest(const Value& value) {
    if (is_old(value)) return nullptr;
    std::vector<bool> uses;
    for (const ir::Operand& operand : value->operands) uses.push_back(uses_old(operand.value));
    const auto own = value->variant.as<Scalar>();
    if (own == Select && uses == std::vector{false, true, true}) return choose(*value);
    if (own == MultiplyAdd && uses == std::vector{false, false, true})
      return join(Add, value->operand(2), builder_.apply(Multiply, {value->operand(0), value->operand(1)}));
    if (own == Subtract && uses == std::vector{true, false})
      return join(Add, value->operand(0), builder_.apply(Negate, {value->operand(1)}));
    if (!require(std::set{Add, Multiply, Min, Max, And, Or, Xor}.contains(own) && uses[0] != uses[1]))
      return nullptr;
    return join(own, value->operand(uses[1]), value->operand(uses[0]));
  }

  std::optional<Scalar> function() const { return is_reduction_ ? function_ : std::nullopt; }

 private:
  bool require(bool holds) { return is_reduction_ = is_reduction_ && holds; }

  /// Arithmetic widens a narrow element first.
  bool is_old(const Value& value) const {
    return is_old_(value->is(kApply, Cast) &&
                           value->element() == arithmetic_type(value->operand(0)->element())
                       ? value->operand(0)
                       : value);
  }

  Value join(Scalar function, const Value& with_old, const Value& term) {
    require(function_.value_or(function) == function);
    function_ = function;
    const Value other = rest(with_old);
    return other ? builder_.apply(function, {other, term}) : term;
  }

  Value choose(const Op& select) {
    Values sides{rest(select.operand(1)), rest(select.operand(2))};
    if (!sides[0] && !sides[1]) return nullptr;
    for (Value& side : sides)
      side = side ? side : builder_.scalar(select.element(), identity_of(*function_, select.element()));
    return builder_.apply(Select, {select.operand(0), sides[0], sides[1]});
  }

  Builder& builder_;
  const std::function<bool(const Value&)>& is_old_;
  ir::ValueMap<bool> uses_;
  std::optional<Scalar> function_;
  bool is_reduction_ = true;
};

}  // namespace

Contribution find_contribution(Builder& builder, const Value& value,
                               const std::function<bool(const Value&)>& is_old) {
  Separator separator(builder, is_old);
  if (!separator.uses_old(value)) return {};
  const Value term = separator.rest(value);
  return {true, term ? separator.function() : std::nullopt, term};
}

}  // namespace intarsia::kernel
