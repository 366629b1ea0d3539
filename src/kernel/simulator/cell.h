#pragma once

#include <bit>

#include "ir/scalar.h"
#include "support/half.h"

namespace intarsia::kernel::simulator {

using ir::Number;

/// The position of an op in the kernel, counting from 1. 0 stands for none.
using OpId = uint32_t;

/// One element in a register. It is kept as bits, since kernels pack narrow elements into words.
struct Cell {
  uint64_t bits = 0;
  /// The bits that may be anything. An element of 64 bits is unspecified as a whole or not at all.
  uint32_t unknown = 0;
  /// The op that first read them.
  OpId reader = 0;

  static Cell unspecified(OpId reader) { return {0, ~uint32_t{0}, reader}; }
};

/// Converts between the bits of an element and its number.
class Encoding {
 public:
  explicit Encoding(ElementType type)
      : type_(type), spare_(64 - info(type).bits), is_signed_(info(type).kind == ElementKind::Signed) {}

  /// The bits that an element has.
  uint64_t mask() const { return ~uint64_t{0} >> spare_; }

  Number decode(uint64_t bits) const {
    if (type_ == ElementType::F32) return {.real = std::bit_cast<float>(static_cast<uint32_t>(bits))};
    if (type_ == ElementType::F64) return {.real = std::bit_cast<double>(bits)};
    if (type_ == ElementType::F16) return {.real = std::bit_cast<Float16>(static_cast<uint16_t>(bits))};
    if (type_ == ElementType::BF16) return {.real = std::bit_cast<BFloat16>(static_cast<uint16_t>(bits))};
    return {.integer =
                is_signed_ ? static_cast<int64_t>(bits << spare_) >> spare_ : static_cast<int64_t>(bits)};
  }

  /// Floats round and integers wrap.
  uint64_t encode(Number number) const {
    if (type_ == ElementType::F32) return std::bit_cast<uint32_t>(static_cast<float>(number.real));
    if (type_ == ElementType::F64) return std::bit_cast<uint64_t>(number.real);
    if (type_ == ElementType::F16) return Float16(number.real).bits;
    if (type_ == ElementType::BF16) return BFloat16(number.real).bits;
    return number.integer & mask();
  }

 private:
  ElementType type_;
  int spare_;
  bool is_signed_;
};

/// A scalar function on cells. A result is unspecified if an operand that it uses is.
class Operation {
 public:
  /// The last operand stands in for those that the function does not take. With `tracks_bits`, logic, shifts
  /// and casts of integers keep track of each bit, so that one byte may be taken from a word of which no
  /// other was written. That suits GPUs, but not LLVM, where a value is poison as a whole.
  Operation(ir::Scalar function, const std::array<ElementType, 3>& operands, ElementType result,
            bool tracks_bits);

  Cell operator()(const Cell& a, const Cell& b, const Cell& c) const {
    if (function_ == ir::Scalar::Select && !a.unknown) return a.bits != 0 ? b : c;
    if (function_ == ir::Scalar::Bitcast) return a;
    if ((a.unknown | b.unknown | c.unknown) != 0) return on_unknown(a, b, c);
    return {compute(a.bits, b.bits, c.bits)};
  }

 private:
  uint64_t compute(uint64_t a, uint64_t b, uint64_t c) const {
    return result_.encode(evaluator_(operands_[0].decode(a), operands_[1].decode(b), operands_[2].decode(c)));
  }
  Cell on_unknown(const Cell& a, const Cell& b, const Cell& c) const;
  uint64_t unknown_bits(const Cell& a, const Cell& b) const;

  ir::Scalar function_;
  std::array<Encoding, 3> operands_;
  Encoding result_;
  ir::ScalarEvaluator evaluator_;
  bool tracks_bits_;
};

/// A factor or a sum of a matrix product, in float64 or int64.
struct Term {
  Number number;
  /// Unless 0, the term is unspecified.
  OpId reader;
};

/// The arithmetic of matrix products. Sums round once, when they become cells again.
class ProductArithmetic {
 public:
  explicit ProductArithmetic(ElementType sum) : sum_(sum), is_real_(is_float(sum)) {}

  /// Makes terms of the elements of one type.
  auto reader_of(ElementType type) const {
    const ir::ScalarEvaluator widen(ir::Scalar::Cast, type, is_real_ ? ElementType::F64 : ElementType::I64);
    return [widen, encoding = Encoding(type)](const Cell& cell) {
      return Term{widen(encoding.decode(cell.bits)), cell.unknown ? cell.reader : 0};
    };
  }

  void multiply_add(const Term& a, const Term& b, Term& sum) const {
    if (is_real_) {
      sum.number.real += a.number.real * b.number.real;
    } else {
      sum.number.integer = sum.number.integer + static_cast<uint64_t>(a.number.integer) * b.number.integer;
    }
    if ((a.reader | b.reader) != 0 && !sum.reader) sum.reader = a.reader ? a.reader : b.reader;
  }

  Cell to_cell(const Term& sum) const {
    return sum.reader ? Cell::unspecified(sum.reader) : Cell{sum_.encode(sum.number)};
  }

 private:
  Encoding sum_;
  bool is_real_;
};

}  // namespace intarsia::kernel::simulator
