#include "ir/function.h"

#include <algorithm>

#include "support/error.h"

namespace intarsia::ir {

Values Function::find(const OpDef& kind) const {
  Values found;
  std::ranges::copy_if(body, std::back_inserter(found), [&](const Value& op) { return op->is(kind); });
  return found;
}

index::Substitution Function::bind_sizes(const std::function<int64_t(const Size&)>& given) const {
  index::Substitution values;
  for (const Size& size : sizes) values.set(size.symbol, size.value ? values(*size.value) : given(size));
  return values;
}

Builder::Builder(const Function& model) {
  function_.sizes = model.sizes;
  function_.requirements = model.requirements;
  for (const Size& size : model.sizes) names_.insert(size.symbol.name());
  for_each_op(model.body, [&](const Value& op) {
    for (const Variable& axis : op->axes) names_.insert(axis.name());
  });
}

Value Builder::add(Op op) {
  if (op.def->verify) op.def->verify(op);
  if (op.origins.empty()) op.origins = origins_;
  return function_.body.emplace_back(std::make_shared<const Op>(std::move(op)));
}

Value Builder::constant(Tensor elements) {
  Type type{elements.type(), {elements.shape().begin(), elements.shape().end()}};
  return add({.def = &kConstant, .type = std::move(type), .payload = std::move(elements)});
}

Value Builder::scalar(ElementType type, Number value) { return constant(to_tensor(type, {}, {&value, 1})); }

Value Builder::index(const Expr& value, const Variables& axes, ElementType type) {
  return add({.def = &kIndex, .type = {type, extents(axes)}, .axes = axes, .payload = value});
}

Block Builder::region(const std::function<void()>& fill) {
  Block outer = std::exchange(function_.body, {});
  fill();
  return std::exchange(function_.body, std::move(outer));
}

Value Builder::at_top(const std::function<void()>& fill) {
  top_.append_range(region(fill));
  return top_.back();
}

Function Builder::finish() {
  function_.body.insert(function_.body.begin(), top_.begin(), top_.end());
  top_.clear();
  return std::move(function_);
}

Variable Builder::fresh_variable(const std::string& stem, const Expr& extent) {
  std::string name = stem;
  while (!names_.insert(name).second) name = fmt::format("{}_{}", stem, ++last_numbers_[stem]);
  return {name, extent};
}

}  // namespace intarsia::ir
