#pragma once

#include <functional>
#include <unordered_set>

#include "ir/op.h"

namespace intarsia::ir {

/// A number that is fixed for one call.
struct Size {
  Variable symbol;
  /// How it follows from earlier sizes. Without this, the caller gives it.
  std::optional<Expr> value = {};
  /// The model's name for it, which may be empty or repeated.
  std::string label = {};
};

/// Something that the sizes must satisfy before a call starts: `holds >= 0`.
struct Requirement {
  Expr holds;
  std::string message;
  Exprs shown;  ///< The sizes that the error quotes.
};

/// A graph or a kernel. Copies share their ops.
struct Function {
  std::vector<Size> sizes;
  std::vector<Requirement> requirements;
  Block body;

  Function() = default;
  Function(const Function&) = default;
  Function(Function&&) = default;
  Function& operator=(Function other) noexcept {
    sizes.swap(other.sizes);
    requirements.swap(other.requirements);
    body.swap(other.body);
    return *this;
  }
  /// Releases users before their operands, so that a long chain of ops cannot exhaust the stack.
  ~Function() {
    while (!body.empty()) body.pop_back();
  }

  /// The ops of one kind at the top level, in order.
  Values find(const OpDef& kind) const;

  /// A value for every size: its definition, or what `given` says for one that the caller gives.
  index::Substitution bind_sizes(const std::function<int64_t(const Size&)>& given) const;
};

/// Appends ops to a function. Each is checked against the rules of its kind.
class Builder {
 public:
  Builder() = default;
  /// Starts with the sizes and requirements of `model`, and none of its ops.
  explicit Builder(const Function& model);

  Value add(Op op);
  Value constant(Tensor elements);
  /// A constant with no axes.
  Value scalar(ElementType type, Number value);
  Value scalar(ElementType type, double value) { return scalar(type, to_number(value, type)); }
  Value index(const Expr& value, const Variables& axes = {}, ElementType type = ElementType::I64);

  /// The ops that `fill` adds, as a block of their own.
  Block region(const std::function<void()>& fill);

  /// A variable whose name is `stem`, with a number if this builder or its model has used that name.
  Variable fresh_variable(const std::string& stem, const Expr& extent);

  /// Ops that are added from now on, and have no origin of their own, come from these nodes.
  void set_origins(std::vector<std::string> nodes) { origins_ = std::move(nodes); }

  const std::vector<std::string>& origins() const { return origins_; }

  Function& function() { return function_; }
  /// Moves the ops that `fill` adds to the start of the function, when that is finished. Returns the last.
  Value at_top(const std::function<void()>& fill);
  Function finish();

 private:
  Function function_;
  Block top_;
  std::vector<std::string> origins_;
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, int> last_numbers_;
};

}  // namespace intarsia::ir
