#pragma once

#include "ir/function.h"

/// The graph IR: tensors, and the few ops that make them.
///
/// An op's first axes are those of its result, and every operand has a map from the op's axes. That is all
/// that shapes, layouts, fusion and costs are derived from. A convolution is a contraction through a window,
/// and a transpose or a broadcast is just a map.
namespace intarsia::graph {

using ir::Expr;
using ir::Exprs;
using ir::Function;
using ir::IndexMap;
using ir::kConstant;
using ir::kIndex;
using ir::Op;
using ir::Operand;
using ir::Scalar;
using ir::Type;
using ir::Value;
using ir::Values;
using ir::Variable;
using ir::Variables;

/// An argument of the model, with its name.
extern const ir::OpDef kInput;
/// Hands its operand, whole, to the caller under a name.
extern const ir::OpDef kOutput;

/// The first operand whose map is defined at the point. The last one's always is, and pads the others.
extern const ir::OpDef kView;
/// A view whose operands are boxes that tile the result: each map only subtracts its box's corner.
extern const ir::OpDef kConcat;
/// A scalar function of its operands.
extern const ir::OpDef kElementwise;
/// The sum, over the axes past the result's, of the product of two operands. Points where a map is
/// undefined are left out. Its own type is that of the sum, to which operands that are narrow integers
/// convert.
extern const ir::OpDef kContract;
/// As kContract, with one operand and any of Add, Multiply, Min and Max.
extern const ir::OpDef kReduce;
/// Its first operand. Each axis past the result's takes its value from a further operand, and a value outside
/// the axis is an InvalidInput error.
extern const ir::OpDef kGather;

/// Its operand, unchanged, with a layout that the user demands for it.
extern const ir::OpDef kPin;

enum class Pin : uint8_t {
  Operand,  ///< The pin's users read the tensor from memory in that layout.
  Result,   ///< The kernel that computes the tensor writes that layout, after any elementwise work on it.
};

const ir::Dialect& dialect();

/// Whether an op combines many points into each element.
inline bool is_reduction(const Op& op) { return op.is(kContract) || op.is(kReduce); }
/// Whether a type has the integers of 8 or 16 bits, which quantised tensors are made of.
inline bool is_narrow_integer(ElementType type) {
  return !is_float(type) && type != ElementType::Bool && info(type).bits <= 16;
}
/// How a reduction combines them.
inline Scalar combiner(const Op& op) { return op.is(kContract) ? Scalar::Add : op.variant.as<Scalar>(); }

inline std::span<const Variable> result_axes(const Op& op) { return std::span(op.axes).first(op.rank()); }
inline std::span<const Variable> extra_axes(const Op& op) { return std::span(op.axes).subspan(op.rank()); }

/// The tensor behind any pins on how it is read.
Value unpinned(Value value);
/// A pin like `pin`, on another tensor of its rank.
Value move_pin(ir::Builder& builder, const Op& pin, const Value& x);

/// Where one of its pieces starts in a concatenation.
Exprs corner_of(const Op& concat, size_t piece);

/// The error that a gather raises.
std::string gather_fault(const Op& op);

/// The values that follow from constants alone, folded or not.
std::unordered_set<Value> find_constants(const Function& graph);

/// The ops that use each value, once for each use.
ir::ValueMap<Values> find_users(const Function& graph);

}  // namespace intarsia::graph
