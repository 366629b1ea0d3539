#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "index/layout.h"
#include "index/map.h"
#include "intarsia/tensor.h"
#include "ir/scalar.h"

/// What the graph IR and the kernel IR share.
///
/// An op may bind axes, and reads each operand either whole or through an index map over those axes. In the
/// graph the axes are an op's loops, and in a kernel they are loops and vector lanes:
///
///     %2: f32[n, 8] = contract (i0 < n, i1 < 8, i2 < 3) %0[i0, i2], %1[i2, i1]
///     %5: f32[16] = load.contiguous (lane < 16) %0[t * 16 + lane]
///
/// Ops never change. A pass builds a new function, so the old one stays valid.
namespace intarsia::ir {

using index::Expr;
using index::Exprs;
using index::IndexMap;
using index::Layout;
using index::Predicate;
using index::Variable;
using index::Variables;

struct Type {
  ElementType element = ElementType::F32;
  Exprs shape;

  bool operator==(const Type&) const = default;
};

struct Op;
/// An op, standing for its result.
using Value = std::shared_ptr<const Op>;
using Values = std::vector<Value>;
/// Ops in the order in which they run.
using Block = std::vector<Value>;
template <class T>
using ValueMap = std::unordered_map<Value, T>;

struct Operand {
  Value value;
  /// From the op's axes to the value's.
  std::optional<IndexMap> map = {};
};

/// What an op holds besides its operands.
using Payload =
    std::variant<std::monostate, std::string, Tensor, Expr, Predicate, Layout, std::vector<int64_t>>;
enum class PayloadKind : uint8_t { None, Text, Tensor, Expr, Predicate, Layout, Integers };

/// A kind of op.
struct OpDef {
  std::string_view name;
  /// The names of the values of `Op::variant`, if the op has variants.
  std::vector<std::string_view> variants = {};
  PayloadKind payload = PayloadKind::None;
  int regions = 0;
  bool has_result = true;
  /// Whether it must stay when nothing uses its result, and stay apart from an equal op.
  bool has_effect = false;
  /// Whether its axes stay in scope to the end of its block.
  bool declares_axes = false;
  /// For an op with no effect, whether it reads something that other ops change.
  bool (*reads_state)(const Op&) = nullptr;
  /// Throws if the op breaks a rule of its kind.
  void (*verify)(const Op&) = nullptr;
};

/// The kinds of op that make up an IR.
using Dialect = std::vector<const OpDef*>;

/// A value of an op's own enumeration, such as Scalar.
class Variant {
 public:
  Variant() = default;
  template <class Enum>
  Variant(Enum value) : number_(static_cast<int>(value)) {}

  template <class Enum>
  Enum as() const {
    return static_cast<Enum>(number_);
  }
  bool operator==(const Variant&) const = default;

 private:
  int number_ = 0;
};

struct Op {
  const OpDef* def = nullptr;
  Variant variant = {};
  Type type = {};
  Variables axes = {};
  std::vector<Operand> operands = {};
  Payload payload = {};
  std::vector<Block> regions = {};
  /// The names of the model's nodes that it comes from.
  std::vector<std::string> origins = {};

  bool is(const OpDef& kind) const { return def == &kind; }
  bool is(const OpDef& kind, Variant which) const { return is(kind) && variant == which; }

  ElementType element() const { return type.element; }
  const Exprs& shape() const { return type.shape; }
  int rank() const { return static_cast<int>(type.shape.size()); }

  const Value& operand(size_t position) const;
  const IndexMap& map(size_t position) const { return operands.at(position).map.value(); }

  template <class T>
  const T& get() const {
    return std::get<T>(payload);
  }
};

/// The elements in its payload.
extern const OpDef kConstant;
/// Its payload as an integer, at each point of its axes.
extern const OpDef kIndex;

inline bool is_index_type(ElementType type) { return type == ElementType::I32 || type == ElementType::I64; }

/// The element types of an op's operands.
std::vector<ElementType> operand_elements(const Op& op);

/// Records that `op` now does the work of `other` too.
void inherit_origins(Op& op, const Op& other);

/// The variables that an op's type, axes, maps and payload use and that it does not bind itself.
Variables free_variables(const Op& op);

/// Calls `visit` on each op of a block, and then on those in its regions.
template <class Visit>
void for_each_op(const Block& block, const Visit& visit) {
  for (const Value& op : block) {
    visit(op);
    for (const Block& region : op->regions) for_each_op(region, visit);
  }
}

}  // namespace intarsia::ir
