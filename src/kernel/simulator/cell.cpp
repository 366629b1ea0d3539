#include "kernel/simulator/cell.h"

namespace intarsia::kernel::simulator {
namespace {

using ir::Scalar;

bool fits_a_word(ElementType type) {
  return !is_float(type) && type != ElementType::Bool && info(type).bits <= 32;
}

}  // namespace

Operation::Operation(Scalar function, const std::array<ElementType, 3>& operands, ElementType result,
                     bool tracks_bits)
    : function_(function),
      operands_{Encoding(operands[0]), Encoding(operands[1]), Encoding(operands[2])},
      result_(result),
      evaluator_(function, operands[2], result),
      tracks_bits_(tracks_bits && fits_a_word(operands[2]) && fits_a_word(result)) {}

Cell Operation::on_unknown(const Cell& a, const Cell& b, const Cell& c) const {
  const OpId reader = a.unknown ? a.reader : b.unknown ? b.reader : c.reader;
  if (!tracks_bits_) return Cell::unspecified(reader);
  const auto unknown = static_cast<uint32_t>(unknown_bits(a, b) & result_.mask());
  return {compute(a.bits, b.bits, c.bits) & ~uint64_t{unknown}, unknown, reader};
}

uint64_t Operation::unknown_bits(const Cell& a, const Cell& b) const {
  switch (function_) {
    case Scalar::And:
      return (a.unknown & b.unknown) | (a.unknown & b.bits) | (b.unknown & a.bits);
    case Scalar::Or:
      return (a.unknown & b.unknown) | (a.unknown & ~b.bits) | (b.unknown & ~a.bits);
    case Scalar::Xor:
      return a.unknown | b.unknown;
    case Scalar::ShiftLeft:
    case Scalar::ShiftRight:
    case Scalar::Cast:
      // These move and copy bits, and do the same to the marks on them.
      return b.unknown ? result_.mask() : compute(a.unknown & operands_[0].mask(), b.bits, 0);
    default:
      return result_.mask();
  }
}

}  // namespace intarsia::kernel::simulator
