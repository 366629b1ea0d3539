#pragma once

#include <map>

#include "kernel/gpu/ops.h"

namespace intarsia::target {

/// Prints a lowered GPU kernel in a language of the C family. A subclass supplies the spelling.
///
/// A vector is printed lane by lane, and a value that is used once stands where it is used.
class SourcePrinter {
 public:
  SourcePrinter(const SourcePrinter&) = delete;
  SourcePrinter& operator=(const SourcePrinter&) = delete;

 protected:
  using Text = std::string;
  /// An expression for each lane, or one for a scalar. Each can be an operand without more parentheses.
  using Lanes = std::vector<Text>;
  using Op = ir::Op;
  using Value = ir::Value;

  explicit SourcePrinter(const ir::Function& kernel);
  virtual ~SourcePrinter() = default;

  void print(const ir::Block& block);
  void line(const Text& text);
  /// `header {`, the lines that `body` adds, and `}`.
  void nest(const Text& header, const std::function<void()>& body);
  /// A statement that runs only where a lane of the op's mask holds.
  void masked(const Op& op, int64_t lane, const Text& statement);
  /// Adds a definition, once, to those that come before the kernel.
  void require(const Text& definition);
  Text definitions() const;
  const Text& body() const { return body_; }

  const Text& name(const Value& op) const { return names_.at(op); }
  const Text& operand(const Op& op, size_t position, int64_t lane = 0) const;
  Text mask(const Op& op, int64_t lane = 0) const;
  /// Gives a value a name.
  Text define(const Value& op, const Text& value, int64_t lane = 0);
  Text expression(const ir::Expr& e);
  static ir::Expr offset(const Op& op, size_t position, int64_t lane);
  /// `buffer[offset]`
  Text element(const Op& op, size_t position = 0, int64_t lane = 0);

  const ir::Function& kernel_;

 private:
  virtual Text type_name(ElementType type) const = 0;
  /// The type in which an index expression is computed. Variables are int32.
  virtual ElementType index_type(const ir::Expr& e) const = 0;
  virtual Text constant(const Text& name, ElementType type, const Text& value) const = 0;
  virtual Text literal(ElementType type, const Tensor& value) = 0;
  virtual Text convert(const Text& integer, ElementType type) const = 0;
  virtual Text choose(const Text& condition, const Text& then, const Text& otherwise) const = 0;
  /// Any scalar function but Select.
  virtual Text apply(const Op& op, int64_t lane, const Lanes& operands) = 0;
  virtual Text loop_header(const Op& loop, const Text& extent) = 0;
  virtual Lanes load(const Value& op) = 0;
  virtual void store(const Op& op) = 0;
  /// Any op that has no function here. Returns its result, if it has one.
  virtual Text other(const Value& op) = 0;

  Text atom(const index::AtomNode& atom, ElementType type);
  Text quotient(const index::AtomNode& atom, ElementType type);
  Text expression_as(const ir::Expr& e, ElementType type);

  Text test(const ir::Predicate& predicate);
  Text compute(const Op& op, int64_t lane);
  Lanes lanes_of(const Value& op);
  void declare(const Op& op);

  ir::ValueMap<Text> names_;
  ir::ValueMap<int> uses_;
  ir::ValueMap<Lanes> values_;

  std::vector<Text> definitions_;
  Text body_;
  int depth_ = 1;
};

/// The operator that all these languages have for a function of a type, or nothing.
std::string_view operator_of(ir::Scalar function, ElementType type);
/// An apply written with that operator, or nothing.
std::string infix(const ir::Op& apply, const std::vector<std::string>& operands);
/// Such as `atomicAdd`.
std::string atomic_name(const ir::Op& atomic);

/// An expression without the parentheses around all of it.
std::string bare(const std::string& expression);

/// The digits of a finite float, with a point or an exponent.
std::string real_digits(double value, ElementType type);

}  // namespace intarsia::target
