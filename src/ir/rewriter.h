#pragma once

#include "ir/function.h"

namespace intarsia::ir {

/// Copies ops into a builder through a rule, and keeps track of what stands for each old value and variable.
class Rewriter {
 public:
  /// Adds whatever replaces an old op, and returns the value that stands for its result. A rule that has
  /// nothing to change returns `rewriter.copy(op)`.
  using Rule = std::function<Value(Rewriter& rewriter, const Value& op)>;

  Rewriter(Builder& builder, Rule rule) : builder_(builder), rule_(std::move(rule)) {}

  /// Applies the rule to each op. A block may be rewritten more than once.
  void rewrite(const Block& block);

  /// An old op in terms of the new values and variables, without its regions.
  Op translate(const Op& op) const;
  /// Adds `translate(op)`, with its regions rewritten.
  Value copy(const Value& op);
  /// Adds a translated op, with these old regions rewritten.
  Value add(Op op, const std::vector<Block>& regions);
  /// Rewrites a block with a value in place of each variable.
  void rewrite_at(std::span<const Variable> variables, std::span<const Expr> values, const Block& block);
  /// Copies an op that declares a variable, under a new name, so that several copies can share a block.
  Value declare_anew(const Op& op);

  const Value& operator[](const Value& old) const { return values_.at(old); }
  /// Applies to all index expressions from now on.
  index::Substitution& substitution() { return substitution_; }

 private:
  Builder& builder_;
  Rule rule_;
  ValueMap<Value> values_;
  index::Substitution substitution_;
};

/// Rewrites a function's body into `builder`, and finishes it.
Function rewrite(const Function& function, Builder& builder, Rewriter::Rule rule);

}  // namespace intarsia::ir
