#include "ir/verify.h"

#include <algorithm>
#include <unordered_set>

#include "index/text.h"
#include "ir/text.h"

namespace intarsia::ir {
namespace {

class Verifier {
 public:
  Verifier(const Function& function, const Dialect& dialect) : function_(function), dialect_(dialect) {}

  void run() {
    for (const Size& size : function_.sizes) {
      if (size.value) check_variables(*size.value);
      declare(size.symbol);
    }
    for (const Requirement& requirement : function_.requirements) check_variables(requirement.holds);
    check_block(function_.body);
  }

 private:
  void declare(const Variable& variable) {
    check(!std::ranges::contains(variables_, variable.name(), &Variable::name), "{} is already in scope",
          variable.name());
    variables_.push_back(variable);
  }

  void forget_variables_from(size_t count) { variables_.erase(variables_.begin() + count, variables_.end()); }

  void check_in_scope(const Variables& used) const {
    for (const Variable& variable : used) {
      if (!std::ranges::contains(variables_, variable)) fail("{} is not in scope", to_string(variable));
    }
  }

  void check_variables(const Expr& e) const {
    Variables used;
    collect_variables(e, used);
    check_in_scope(used);
  }

  void check_op(const Op& op) {
    const OpDef& def = *op.def;
    check(std::ranges::contains(dialect_, &def), "{} belongs to another IR", def.name);
    check(op.regions.size() == def.regions, "{} has {} regions", def.name, def.regions);
    check(op.payload.index() == static_cast<size_t>(def.payload), "the payload is of the wrong kind");
    for (const auto& [value, map] : op.operands) {
      check(values_.contains(value), "an operand is not defined before its use");
      check(!map || map->domain == op.axes, "a map's domain is its op's axes");
      check(!map || map->results.size() == value->rank(), "a map has a result for each axis of its operand");
    }
    check_in_scope(free_variables(op));
    for (const Variable& axis : op.axes) declare(axis);
    if (def.verify) def.verify(op);
  }

  void check_block(const Block& block) {
    const size_t outer_variables = variables_.size();
    for (const Value& op : block) {
      const size_t before = variables_.size();
      with_context([&] { return "'" + to_string(function_, op) + "'"; }, [&] { check_op(*op); });
      for (const Block& region : op->regions) check_block(region);
      if (!op->def->declares_axes) forget_variables_from(before);
      if (op->def->has_result) values_.insert(op);
    }
    for (const Value& op : block) values_.erase(op);
    forget_variables_from(outer_variables);
  }

  const Function& function_;
  const Dialect& dialect_;
  Variables variables_;
  std::unordered_set<Value> values_;
};

}  // namespace

void verify(const Function& function, const Dialect& dialect) { Verifier(function, dialect).run(); }

}  // namespace intarsia::ir
