#include "index/text.h"
#include "ir/text.h"
#include "support/dispatch.h"

namespace intarsia::ir {
namespace {

constexpr int64_t kLargestPrintedConstant = 64;

struct PayloadText {
  std::string operator()(std::monostate) const { return {}; }
  std::string operator()(const std::string& text) const { return quote(text); }
  std::string operator()(const Expr& e) const { return to_string(e); }
  std::string operator()(const Predicate& predicate) const { return to_string(predicate); }
  std::string operator()(const Layout& layout) const { return quote(layout.to_string()); }
  std::string operator()(const std::vector<int64_t>& integers) const { return join(integers); }
  std::string operator()(const Tensor& tensor) const {
    if (tensor.size() > kLargestPrintedConstant) return "...";
    return dispatch(tensor.type(), [&]<class T>(T) {
      using Shown = std::conditional_t<kIsReal<T>, Standard<T>, int64_t>;
      return join(tensor.elements<T>(), ", ",
                  [](T element) { return fmt::format("{}", static_cast<Shown>(element)); });
    });
  }
};

std::string line_of(const Value& op, const ValueMap<std::string>& names) {
  const OpDef& def = *op->def;
  std::string line = def.has_result ? fmt::format("{}: {} = ", names.at(op), to_string(op->type)) : "";
  line += def.name;
  if (!def.variants.empty()) line += fmt::format(".{}", def.variants.at(op->variant.as<size_t>()));
  if (!op->axes.empty()) line += " (" + join(op->axes) + ")";
  line += join(op->operands, ",", [&](const Operand& operand) {
    const auto name = names.find(operand.value);
    return " " + (name == names.end() ? "%?" : name->second) + (operand.map ? to_string(*operand.map) : "");
  });
  if (def.payload != PayloadKind::None) line += " {" + std::visit(PayloadText(), op->payload) + "}";
  if (!op->origins.empty()) line += " from " + join(op->origins, ", ", quote);
  return line;
}

void print_block(const Block& block, const ValueMap<std::string>& names, const std::string& indent,
                 std::string& text) {
  for (const Value& op : block) {
    text += indent + line_of(op, names);
    for (size_t i = 0; i < op->regions.size(); ++i) {
      if (i > 0 && op->regions[i].empty()) continue;
      text += i == 0 ? " {\n" : " else {\n";
      print_block(op->regions[i], names, indent + "  ", text);
      text += indent + "}";
    }
    text += "\n";
  }
}

}  // namespace

std::string to_string(const Type& type) {
  return std::string(info(type.element).short_name) +
         (type.shape.empty() ? "" : "[" + join(type.shape) + "]");
}

ValueMap<std::string> value_names(const Function& function) {
  ValueMap<std::string> names;
  for_each_op(function.body, [&](const Value& op) {
    if (op->def->has_result) names.emplace(op, fmt::format("%{}", names.size()));
  });
  return names;
}

std::string to_string(const Function& function, const Value& op) {
  return line_of(op, value_names(function));
}

std::string to_string(const Function& function) {
  std::string text;
  for (const auto& [symbol, value, label] : function.sizes) {
    text += fmt::format("size {}{}{}\n", symbol.name(), value ? " = " + to_string(*value) : "",
                        label.empty() ? "" : " " + quote(label));
  }
  for (const auto& [holds, message, shown] : function.requirements) {
    text += fmt::format("require {} >= 0 {} ({})\n", to_string(holds), quote(message), join(shown));
  }
  print_block(function.body, value_names(function), "", text);
  return text;
}

}  // namespace intarsia::ir
