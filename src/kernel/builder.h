#pragma once

#include "kernel/ops.h"

namespace intarsia::kernel {

/// Where a load or a store goes.
struct Place {
  Value buffer;
  Exprs subscripts;
  /// Before vectorising, only the load of a word for `dot` has lanes.
  Access access = Access::Scalar;
  Variables lanes = {};
};

/// An operand that indexes a buffer, for an op with these axes.
inline ir::Operand indexed(const Value& buffer, Exprs subscripts, const Variables& axes = {}) {
  return {buffer, IndexMap{axes, std::move(subscripts), {}}};
}

/// Builds a kernel. Loops and branches take their bodies as functions:
///
///     builder.loop(Loop::Parallel, "row", n, [&](const Expr& row) {
///       builder.store({y, {row}}, builder.apply(Scalar::Sqrt, {builder.load({x, {row}})}));
///     });
class Builder : public ir::Builder {
 public:
  using ir::Builder::Builder;
  using Body = std::function<void()>;

  /// Row-major unless a layout is given.
  Value buffer(Memory memory, Type type, const std::optional<Layout>& layout = {});

  /// A buffer that is declared before all else.
  Value top_buffer(Memory memory, const Type& type) {
    return at_top([&] { buffer(memory, type); });
  }

  /// A spread loop, whose partition is yet to be inferred.
  void spread(const Variables& axes, const Body& body);
  /// A loop of one iteration is just its body.
  void loop(Loop kind, const std::string& name, const Expr& extent,
            const std::function<void(const Expr&)>& body);
  /// A branch that is already decided is just that side.
  void when(const Predicate& predicate, const Body& then, const Body& otherwise = {});
  Value test(const Predicate& predicate, const Variables& lanes = {});
  /// As `test`, but null if the predicate always holds.
  Value mask(const Predicate& predicate, const Variables& lanes = {});

  /// A new variable for a value that is known to lie in [0, extent).
  Variable let(const std::string& name, const Expr& extent, const Expr& value);
  Variable resumed();
  /// A new variable in [0, extent) with the given value, which is checked where `mask` holds.
  Variable bind(const Value& value, const Expr& extent, std::string fault, const Value& mask = nullptr);

  /// If any operand is a vector, the scalars among them are broadcast.
  Value apply(Scalar function, const Values& operands, std::optional<ElementType> result = {});
  Value dot(Dot kind, const Value& a, const Value& b, const Value& sum);
  Value split(const Value& words, ElementType part);
  Value load(const Place& place, const Value& mask = nullptr);
  void store(const Place& place, const Value& value, const Value& mask = nullptr);

  void prefetch(const Value& buffer, const Expr& offset);

  Value atomic(Scalar function, const Place& place, const Value& value, const Value& mask = nullptr);
  /// Runs `body` for as long as the one element of `flag`, a local buffer, is true.
  void loop_while(const Value& flag, const Body& body);
  void branch(const Value& condition, const Body& then, const Body& otherwise = {});

  /// Leaves a value that has the type as it is.
  Value cast(const Value& value, ElementType type);
  /// Where two masks hold, either of which may be null.
  Value both(const Value& a, const Value& b);
  /// One lane of a vector, or a scalar as it is.
  Value lane(const Value& value, int64_t position);
  /// Leaves a value that has the lanes as it is.
  Value broadcast(const Value& value, const Exprs& lanes);
  Value shuffle(const Value& a, const Value& b, std::vector<int64_t> picks);
};

}  // namespace intarsia::kernel
