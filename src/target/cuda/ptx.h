#pragma once

#include <string>

#include "kernel/gpu/ops.h"

/// Device functions that each wrap one PTX instruction.
namespace intarsia::target::ptx {

struct Function {
  std::string name;
  std::string definition;
};

/// `(a, b)`: the lesser or the greater float32, or NaN if either is.
Function extreme(ir::Scalar function);
/// `(x)`: to or from a float of 16 bits, which is held as an `unsigned short`.
Function convert(ElementType from, ElementType to);
/// `(x)`: 2 to the power of a float32.
Function exp2();
/// `(a, b, c)`: `a & b | c`, which the compiler would leave as two instructions if `b` and `c` are constants.
Function and_or();
/// `(shared, global, is_inside)`
Function copy_async(int64_t bytes);
/// `(registers, row)`
Function load_matrices(int64_t count, kernel::MatrixOrder order);
/// `(c, a, b)`, each a pointer to registers.
Function mma(const std::string& instruction, ElementType sum);

/// `(c, a, b)`, each a pointer to registers or into shared memory.
Function group_mma(const kernel::GroupProduct& product, ElementType operand);
/// `(array)`: keeps the compiler from moving the uses of registers across this point.
Function pin_registers(const ir::Type& array);

}  // namespace intarsia::target::ptx
