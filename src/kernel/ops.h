#pragma once

#include "ir/function.h"

/// The kernel IR: loops over buffers.
///
/// Values are scalars, or after vectorisation vectors, whose one axis is the lanes. An op that needs to know
/// its lane binds a variable for it. Loop counters are index variables and not values, so each address is an
/// index expression that passes can reason about.
///
///     %0: f32[n] = buffer.output {"A"}
///     for.parallel (t < (n + 15) / 16) {
///       for.vectorized (lane < 16) {
///         %1: bool = test {n >= t * 16 + lane + 1}
///         %2: f32 = constant {0}
///         store.scalar %0[t * 16 + lane], %2, %1
///       }
///     }
namespace intarsia::kernel {

using ir::Block;
using ir::Expr;
using ir::Exprs;
using ir::Function;
using ir::IndexMap;
using ir::kConstant;
using ir::kIndex;
using ir::Layout;
using ir::Op;
using ir::Predicate;
using ir::Scalar;
using ir::Type;
using ir::Value;
using ir::Values;
using ir::Variable;
using ir::Variables;

enum class Memory : uint8_t {
  Input,    ///< An argument that nothing writes while the kernel runs.
  Output,   ///< An argument that overlaps no other.
  Local,    ///< Starts uninitialised. It stays in registers if all its subscripts become constant.
  Scratch,  ///< Starts uninitialised, belongs to one thread, and lasts from one of its blocks to the next.
  Number,   ///< As Input, for one element that the host passes by value.
  Shared,   ///< Starts uninitialised, and belongs to one block. Once placed, an operand says at which byte it
            ///< starts.
  Fragment,  ///< As Shared, but to be kept in the registers of the block's threads.
};

enum class Loop : uint8_t {
  Serial,
  Parallel,    ///< Independent iterations, for any thread. Such loops are a kernel's outermost.
  Unrolled,    ///< Needs a constant extent.
  Vectorized,  ///< Independent iterations, as the lanes of a vector. Needs a constant extent.
};

/// How the lanes of an access lie in memory.
enum class Access : uint8_t {
  Scalar,      ///< There are no lanes.
  Broadcast,   ///< A scalar load that every lane uses.
  Contiguous,  ///< One after the other.
  Runs,        ///< As Contiguous, for one of the narrower accesses that make up a vector side by side.
  Permute,     ///< As Contiguous, for one of the windows out of which a shuffle picks the lanes.
  Gather,      ///< Anywhere. Of lanes that store to one place, the last wins.
};

enum class Dot : uint8_t {
  Any,
  ShortPairs,  ///< Promises that each two neighbouring products add up within 16 bits.
};

/// Memory, with a shape and a layout. Arguments come at the top level, in the order of the call.
extern const ir::OpDef kBuffer;
/// Runs its region for each value of its axis.
extern const ir::OpDef kFor;
/// Runs one of two regions, by a bool.
extern const ir::OpDef kIf;
/// Runs its region for as long as the one bool in its buffer is true.
extern const ir::OpDef kWhile;
/// Whether its predicate holds.
extern const ir::OpDef kTest;
/// Gives its axis the value of its payload, which lies in the axis's range.
extern const ir::OpDef kLet;
/// Gives its axis the value 0 or 1. It is 1 only if this thread has just run the block before the current
/// one.
extern const ir::OpDef kResumed;
/// Gives its axis the value of its first operand. If that is out of range, the kernel stops with the payload
/// as its error; an empty payload promises that it is not. Where an optional mask is false, nothing is
/// checked and the axis is 0.
extern const ir::OpDef kBind;
/// A scalar function, lane by lane.
extern const ir::OpDef kApply;
/// Takes two vectors of narrow integers and an int32, and adds the products of their elements to that. Each
/// vector fills 32 bits. Where the sum has lanes, a vector has such a word for each, or one for them all.
/// A product by zero is zero, even if the other element is unspecified.
extern const ir::OpDef kDot;
/// The bits of each lane, as several narrower lanes. The low ones come first.
extern const ir::OpDef kSplit;
/// Takes a buffer and an optional mask. Where the mask is false the subscripts may be anything, and so may
/// the result.
extern const ir::OpDef kLoad;
/// Takes a buffer, a value and an optional mask. Where the mask is false it writes nothing.
extern const ir::OpDef kStore;
/// As a store of `old + value`, or of another function of the two, that no other thread can interrupt. It
/// returns `old`.
extern const ir::OpDef kAtomic;
/// Takes a buffer and two values. If the element has the bits of the first it becomes the second, and no
/// other thread can interrupt that. It returns the element as it was.
extern const ir::OpDef kSwapIf;
/// Starts to fetch the element of a buffer that lies as far into its memory as the payload says. That may be
/// anywhere, since it changes no result.
extern const ir::OpDef kPrefetch;
/// A scalar in every lane.
extern const ir::OpDef kBroadcast;
/// The lanes that its payload names, counting through two vectors of one type. One lane may be a scalar.
extern const ir::OpDef kShuffle;

const ir::Dialect& dialect();

inline bool is_access(const Op& op) { return op.is(kLoad) || op.is(kStore); }
inline bool is_read_only(const Op& op) {
  return op.is(kBuffer, Memory::Input) || op.is(kBuffer, Memory::Number);
}
inline bool is_argument(const Op& op) { return is_read_only(op) || op.is(kBuffer, Memory::Output); }

/// The number of lanes of a value: 1 for a scalar.
inline int64_t lane_count(const Type& type) { return constant_value(product(type.shape)); }

/// The mask of an op that may have one, or null.
Value mask_of(const Op& op);

/// If an op selects a value or else zero, its condition. Otherwise null.
Value zero_unless(const Op& op);

/// Where each of a kernel's scratch buffers starts, in bytes, followed by the size of them all.
Exprs scratch_offsets(const Function& kernel);

/// Holds where the subscripts of an access lie inside its buffer.
Predicate in_bounds(const Value& buffer, const Exprs& subscripts);

}  // namespace intarsia::kernel
