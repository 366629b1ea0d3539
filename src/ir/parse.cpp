#include <algorithm>

#include "index/text.h"
#include "ir/text.h"
#include "ir/verify.h"

namespace intarsia::ir {
namespace {

class Parser {
 public:
  Parser(std::string_view text, const Dialect& dialect) : scanner_(text), dialect_(dialect) {}

  Function run() {
    Function function;
    while (scanner_.accept("size")) function.sizes.push_back(size());
    while (scanner_.accept("require")) function.requirements.push_back(requirement());
    while (!scanner_.at_end()) function.body.push_back(op());
    return function;
  }

 private:
  Exprs exprs_until(std::string_view close) {
    Exprs exprs;
    scanner_.list(close, [&] { exprs.push_back(parse_expr(scanner_, scope_)); });
    return exprs;
  }

  Size size() {
    Size size{Variable::size(scanner_.word())};
    if (scanner_.accept("=")) size.value = parse_expr(scanner_, scope_);
    if (scanner_.at("\"")) size.label = scanner_.quoted();
    scope_.insert_or_assign(size.symbol.name(), size.symbol);
    return size;
  }

  Requirement requirement() {
    const Expr left = parse_expr(scanner_, scope_);
    scanner_.expect(">=");
    Requirement requirement{left - parse_expr(scanner_, scope_), scanner_.quoted(), {}};
    scanner_.expect("(");
    requirement.shown = exprs_until(")");
    return requirement;
  }

  Type type() {
    const auto element = find_element_type(scanner_.word());
    if (!element) scanner_.refuse("unknown element type");
    return {*element, scanner_.accept("[") ? exprs_until("]") : Exprs{}};
  }

  void kind(Op& op) {
    const std::string name = scanner_.word();
    const auto def = std::ranges::find(dialect_, name, &OpDef::name);
    if (def == dialect_.end()) scanner_.refuse(fmt::format("unknown op '{}'", name));
    op.def = *def;
    if (op.def->variants.empty()) return;
    scanner_.expect(".");
    const auto variant = std::ranges::find(op.def->variants, scanner_.word());
    if (variant == op.def->variants.end()) scanner_.refuse(fmt::format("unknown variant of {}", name));
    op.variant = variant - op.def->variants.begin();
  }

  /// A `%` may also start the next op, whose name a colon follows.
  bool at_operand() const {
    Scanner ahead = scanner_;
    return ahead.accept("%") && !ahead.word().empty() && !ahead.at(":");
  }

  Operand operand(const Variables& axes) {
    scanner_.expect("%");
    const auto value = values_.find(scanner_.word());
    if (value == values_.end()) scanner_.refuse("unknown value");
    if (!scanner_.at("[")) return {value->second};
    return {value->second, parse_map(scanner_, scope_, axes)};
  }

  Tensor elements(const Type& type) {
    std::vector<Number> numbers;
    while (!scanner_.at("}")) {
      if (!numbers.empty()) scanner_.expect(",");
      numbers.push_back(is_float(type.element) ? Number{.real = scanner_.real()}
                                               : Number{.integer = scanner_.integer()});
    }
    if (product(type.shape) != std::ssize(numbers)) scanner_.refuse("the elements do not fill the type");
    return to_tensor(type.element, constant_values(type.shape), numbers);
  }

  Payload payload(const Op& op) {
    switch (op.def->payload) {
      case PayloadKind::Text:
        return scanner_.quoted();
      case PayloadKind::Tensor:
        return elements(op.type);
      case PayloadKind::Expr:
        return parse_expr(scanner_, scope_);
      case PayloadKind::Predicate:
        return parse_predicate(scanner_, scope_);
      case PayloadKind::Layout:
        return Layout::parse(scanner_.quoted());
      default:
        std::vector<int64_t> integers;
        do integers.push_back(scanner_.integer());
        while (scanner_.accept(","));
        return integers;
    }
  }

  Block region() {
    Block block;
    scanner_.expect("{");
    while (!scanner_.accept("}")) block.push_back(op());
    return block;
  }

  Value op() {
    Op op;
    std::string name;
    if (scanner_.accept("%")) {
      name = scanner_.word();
      scanner_.expect(":");
      op.type = type();
      scanner_.expect("=");
    }
    kind(op);
    if (scanner_.accept("(")) {
      scanner_.list(")", [&] {
        const Variable& axis = op.axes.emplace_back(parse_variable(scanner_, scope_));
        scope_.insert_or_assign(axis.name(), axis);
      });
    }
    if (at_operand()) {
      do op.operands.push_back(operand(op.axes));
      while (scanner_.accept(","));
    }
    if (op.def->payload != PayloadKind::None) {
      scanner_.expect("{");
      op.payload = payload(op);
      scanner_.expect("}");
    }
    if (scanner_.accept("from")) {
      do op.origins.push_back(scanner_.quoted());
      while (scanner_.accept(","));
    }
    for (int i = 0; i < op.def->regions; ++i) {
      op.regions.push_back(i == 0 || scanner_.accept("else") ? region() : Block{});
    }
    return values_[name] = std::make_shared<const Op>(std::move(op));
  }

  Scanner scanner_;
  const Dialect& dialect_;
  /// The latest of each name. Whether that is still in scope is the verifier's concern.
  index::Scope scope_;
  std::map<std::string, Value> values_;
};

}  // namespace

Function parse(std::string_view text, const Dialect& dialect) {
  Function function = Parser(text, dialect).run();
  verify(function, dialect);
  return function;
}

}  // namespace intarsia::ir
