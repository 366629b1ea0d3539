#include "target/source/printer.h"

#include <algorithm>
#include <bit>

#include "support/text.h"

namespace intarsia::target {
namespace {

using index::AtomKind;
using ir::Expr;
using ir::Scalar;

/// A longer expression gets a name, even if it is used once.
constexpr size_t kLongestInline = 60;

index::Substitution at_lane(const ir::Op& op, int64_t lane) {
  return {op.axes, ir::Exprs(op.axes.size(), lane)};
}

}  // namespace

std::string_view operator_of(Scalar function, ElementType type) {
  // clang-format off
  switch (function) {
    case Scalar::Add:       return "+";
    case Scalar::Subtract:  return "-";
    case Scalar::Multiply:  return "*";
    case Scalar::Divide:    return is_float(type) ? "/" : "";
    case Scalar::Equal:     return "==";
    case Scalar::Less:      return "<";
    case Scalar::LessEqual: return "<=";
    case Scalar::And:       return "&";
    case Scalar::Or:        return "|";
    case Scalar::Xor:       return type == ElementType::Bool ? "!=" : "^";
    default:                return "";
  }
  // clang-format on
}

std::string infix(const ir::Op& apply, const std::vector<std::string>& operands) {
  const std::string_view symbol =
      operator_of(apply.variant.as<Scalar>(), apply.operands.back().value->element());
  return symbol.empty() ? "" : fmt::format("({} {} {})", operands[0], symbol, operands[1]);
}

std::string atomic_name(const ir::Op& atomic) {
  const std::string_view name = describe(atomic.variant.as<Scalar>()).name;
  return fmt::format("atomic{:c}{}", std::toupper(name[0]), name.substr(1));
}

std::string bare(const std::string& expression) {
  int depth = 0;
  const auto end =
      std::ranges::find_if(expression, [&](char c) { return (depth += (c == '(') - (c == ')')) == 0; });
  return expression.starts_with('(') && end + 1 == expression.end()
             ? expression.substr(1, expression.size() - 2)
             : expression;
}

std::string real_digits(double value, ElementType type) {
  const std::string digits =
      type == ElementType::F64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

SourcePrinter::SourcePrinter(const ir::Function& kernel) : kernel_(kernel) {
  std::map<std::string_view, int> counts;
  ir::for_each_op(kernel.body, [&](const Value& op) {
    const std::string_view stem = !op->is(kernel::kBuffer)   ? "v"
                                  : kernel::is_argument(*op) ? "arg"
                                                             : op->def->variants[op->variant.as<size_t>()];
    if (op->def->has_result) names_[op] = fmt::format("{}{}", stem, counts[stem]++);
    for (const ir::Operand& each : op->operands)
      uses_[each.value] += op->is(kernel::kApply) ||
                                   (op->is(kernel::kStore) && each.value != kernel::mask_of(*op)) ||
                                   op->is(kernel::kIf)
                               ? 1
                               : 2;
  });
}

void SourcePrinter::line(const Text& text) { body_ += Text(2 * depth_, ' ') + text + "\n"; }

void SourcePrinter::nest(const Text& header, const std::function<void()>& body) {
  line(header.empty() ? "{" : header + " {");
  ++depth_;
  body();
  --depth_;
  line("}");
}

void SourcePrinter::masked(const Op& op, int64_t lane, const Text& statement) {
  line(kernel::mask_of(op) ? fmt::format("if ({}) {{ {} }}", bare(mask(op, lane)), statement) : statement);
}

void SourcePrinter::require(const Text& definition) {
  if (!std::ranges::contains(definitions_, definition)) definitions_.push_back(definition);
}

SourcePrinter::Text SourcePrinter::definitions() const {
  return join(definitions_, "", [](const Text& definition) { return definition + "\n\n"; });
}

const SourcePrinter::Text& SourcePrinter::operand(const Op& op, size_t position, int64_t lane) const {
  return values_.at(op.operand(position)).at(lane);
}

SourcePrinter::Text SourcePrinter::mask(const Op& op, int64_t lane) const {
  return kernel::mask_of(op) ? operand(op, op.operands.size() - 1, lane) : "true";
}

SourcePrinter::Text SourcePrinter::define(const Value& op, const Text& value, int64_t lane) {
  Text own = op->rank() == 0 ? name(op) : fmt::format("{}_{}", name(op), lane);
  line(constant(own, op->element(), bare(value)));
  return own;
}

Expr SourcePrinter::offset(const Op& op, size_t position, int64_t lane) {
  return at_lane(op, lane)(op.map(position).results[0]);
}

SourcePrinter::Text SourcePrinter::element(const Op& op, size_t position, int64_t lane) {
  return fmt::format("{}[{}]", name(op.operand(position)), bare(expression(offset(op, position, lane))));
}

SourcePrinter::Text SourcePrinter::expression(const Expr& e) { return expression_as(e, index_type(e)); }

SourcePrinter::Text SourcePrinter::expression_as(const Expr& e, ElementType type) {
  std::vector<index::Term> terms(e.terms().begin(), e.terms().end());
  std::ranges::stable_sort(terms, std::greater(), &index::Term::coefficient);
  Text text;
  const auto add = [&](int64_t sign, const Text& magnitude) {
    text += (text.empty() ? sign < 0 ? "-" : "" : sign < 0 ? " - " : " + ") + magnitude;
  };
  for (const auto& [coefficient, factors] : terms) {
    const Text product = join(factors, " * ", [&](const index::Atom& factor) { return atom(*factor, type); });
    add(coefficient,
        std::abs(coefficient) == 1 ? product : fmt::format("{} * {}", product, std::abs(coefficient)));
  }
  if (e.constant_term() != 0 || text.empty())
    add(e.constant_term(), std::to_string(std::abs(e.constant_term())));
  if (e.is_constant() && type == ElementType::I64) return convert(text, type);
  return e.as_atom() || e.as_constant().value_or(-1) >= 0 ? text : "(" + text + ")";
}

SourcePrinter::Text SourcePrinter::atom(const index::AtomNode& atom, ElementType type) {
  if (atom.kind == AtomKind::Variable) return type == ElementType::I32 ? atom.name : convert(atom.name, type);
  check<Unsupported>(atom.kind != AtomKind::Lookup, "a table cannot be looked up on a GPU");
  const bool is_wide =
      std::ranges::any_of(atom.operands, [&](const Expr& e) { return index_type(e) == ElementType::I64; });
  const ElementType own = is_wide ? ElementType::I64 : ElementType::I32;
  const auto in = [&](size_t i) { return expression_as(atom.operands[i], own); };
  const Text text =
      atom.kind == AtomKind::Xor      ? fmt::format("({} ^ {})", in(0), in(1))
      : atom.kind == AtomKind::Select ? choose(fmt::format("({} >= 0)", in(0)), in(1), in(2))
      : atom.kind == AtomKind::Min || atom.kind == AtomKind::Max
          ? fmt::format("{}({}, {})", atom.kind == AtomKind::Min ? "min" : "max", bare(in(0)), bare(in(1)))
          : quotient(atom, own);
  return own == type ? text : convert(text, type);
}

SourcePrinter::Text SourcePrinter::quotient(const index::AtomNode& atom, ElementType type) {
  const bool is_remainder = atom.kind == AtomKind::Mod;
  const Text a = expression_as(atom.operands[0], type);
  if (const uint64_t divisor = atom.operands[1].as_constant().value_or(0); std::has_single_bit(divisor)) {
    return is_remainder ? fmt::format("({} & {})", a, divisor - 1)
                        : fmt::format("({} >> {})", a, std::countr_zero(divisor));
  }
  const Text b = expression_as(max(atom.operands[1], 1), type);
  if (atom.operands[0].range().low >= 0) return fmt::format("({} {} {})", a, is_remainder ? "%" : "/", b);
  const Text rest = fmt::format("((({0} % {1}) + {1}) % {1})", a, b);
  return is_remainder ? rest : fmt::format("(({} - {}) / {})", a, rest, b);
}

SourcePrinter::Text SourcePrinter::test(const ir::Predicate& predicate) {
  if (predicate.always() || predicate.never()) return predicate.always() ? "true" : "false";
  return "(" +
         join(predicate.conditions(), " && ",
              [&](const Expr& condition) { return expression(condition) + " >= 0"; }) +
         ")";
}

SourcePrinter::Text SourcePrinter::compute(const Op& op, int64_t lane) {
  if (op.is(kernel::kIndex)) return convert(expression(at_lane(op, lane)(op.get<Expr>())), op.element());
  if (op.is(kernel::kTest)) return test(op.get<ir::Predicate>().substitute(at_lane(op, lane)));
  Lanes in;
  for (size_t i = 0; i < op.operands.size(); ++i) in.push_back(operand(op, i, lane));
  return op.variant == Scalar::Select ? choose(in[0], in[1], in[2]) : apply(op, lane, in);
}

SourcePrinter::Lanes SourcePrinter::lanes_of(const Value& op) {
  const int64_t count = kernel::lane_count(op->type);
  if (op->is(kernel::kConstant)) return {literal(op->element(), op->get<Tensor>())};
  if (op->is(kernel::kBroadcast)) return Lanes(count, operand(*op, 0));
  if (op->is(kernel::kLoad)) return load(op);
  Lanes lanes;
  for (int64_t lane = 0; lane < count; ++lane) {
    if (op->is(kernel::kShuffle)) {
      const int64_t pick = op->get<std::vector<int64_t>>()[lane];
      const int64_t width = kernel::lane_count(op->operand(0)->type);
      lanes.push_back(operand(*op, pick / width, pick % width));
    } else {
      const Text text = compute(*op, lane);
      lanes.push_back(uses_[op] == 1 && text.size() <= kLongestInline ? text : define(op, text, lane));
    }
  }
  return lanes;
}

void SourcePrinter::declare(const Op& op) {
  check<Unsupported>(op.is(kernel::kLet) || op.get<Text>().empty(), "an index cannot be checked on a GPU");
  line(constant(op.axes[0].name(), op.is(kernel::kLet) ? ElementType::I32 : op.operand(0)->element(),
                bare(op.is(kernel::kLet) ? expression(op.get<Expr>()) : operand(op, 0))));
}

void SourcePrinter::print(const ir::Block& block) {
  using namespace kernel;
  for (const Value& op : block) {
    const auto region = [&](size_t i) { return [&, i] { print(op->regions[i]); }; };
    if (op->is(kFor)) {
      nest(loop_header(*op, expression(op->axes[0].extent())), region(0));
    } else if (op->is(kIf)) {
      nest(fmt::format("if ({})", bare(operand(*op, 0))), region(0));
      if (!op->regions[1].empty()) nest("else", region(1));
    } else if (op->is(kWhile)) {
      nest(fmt::format("while ({})", element(*op)), region(0));
    } else if (op->is(kLet) || op->is(kBind)) {
      declare(*op);
    } else if (op->is(kStore)) {
      store(*op);
    } else if (op->def->has_effect) {
      values_[op] = {other(op)};
    } else {
      values_[op] = lanes_of(op);
    }
  }
}

}  // namespace intarsia::target
