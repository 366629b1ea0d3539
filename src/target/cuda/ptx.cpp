#include "target/cuda/ptx.h"

#include <algorithm>
#include <ranges>

#include "support/text.h"

namespace intarsia::target::ptx {
namespace {

Function wrap(std::string_view result, std::string name, std::string_view parameters, std::string_view body) {
  std::ranges::replace(name, '.', '_');
  return {name,
          fmt::format("__device__ __forceinline__ {} {}({}) {{\n  {}\n}}", result, name, parameters, body)};
}

/// `pattern` for each number of a range, with commas.
std::string numbered(std::string_view pattern, int64_t first, int64_t count) {
  std::string text;
  for (int64_t i = first; i < first + count; ++i)
    text += (i > first ? ", " : "") + fmt::format(fmt::runtime(pattern), i);
  return text;
}

std::string in_shared(std::string_view pointer) {
  return fmt::format(R"("r"((unsigned)__cvta_generic_to_shared({})))", pointer);
}

}  // namespace

Function extreme(ir::Scalar function) {
  const std::string name = fmt::format("{}.NaN.f32", describe(function).name);
  return wrap("float", name, "float a, float b",
              fmt::format(R"(asm("{} %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;)",
                          name));
}

Function convert(ElementType from, ElementType to) {
  const bool narrows = is_half(to);
  const std::string name =
      fmt::format("cvt{}.{}.{}", narrows ? ".rn" : "", info(to).short_name, info(from).short_name);
  const std::string_view result = narrows ? "unsigned short" : "float";
  const std::string body = from == ElementType::BF16
                               ? "return __uint_as_float(x << 16);"
                               : fmt::format(R"({} y;
  asm("{} %0, %1;" : "={}"(y) : "{}"(x));
  return y;)",
                                             result, name, narrows ? 'h' : 'f', narrows ? 'f' : 'h');
  return wrap(result, name, narrows ? "float x" : "unsigned short x", body);
}

Function exp2() {
  return wrap("float", "ex2", "float x", R"(asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;)");
}

Function and_or() {
  return wrap("unsigned", "and_or", "unsigned a, unsigned b, unsigned c",
              R"(asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(a) : "r"(b), "r"(c));
  return a;)");
}

Function copy_async(int64_t bytes) {
  return wrap("void", fmt::format("cp.async.{}", bytes), "void* to, const void* from, bool is_inside",
              fmt::format(R"(asm volatile("cp.async.{0}.shared.global [%0], [%1], {1}, %2;"
               :: {2}, "l"(from), "r"(is_inside ? {1} : 0) : "memory");)",
                          bytes == 16 ? "cg" : "ca", bytes, in_shared("to")));
}

Function load_matrices(int64_t count, kernel::MatrixOrder order) {
  const std::string form =
      fmt::format("x{}{}", count, order == kernel::MatrixOrder::Transposed ? ".trans" : "");
  return wrap("void", "ldmatrix." + form, "void* registers, const void* row",
              fmt::format(R"(unsigned* r = (unsigned*)registers;
  asm volatile("ldmatrix.sync.aligned.m8n8.{}.shared.b16 {{{}}}, [%{}];"
               : {} : {} : "memory");)",
                          form, numbered("%{}", 0, count), count, numbered(R"("=r"(r[{}]))", 0, count),
                          in_shared("row")));
}

Function mma(const std::string& instruction, ElementType sum) {
  const bool is_real = is_float(sum);
  return wrap("void", instruction,
              fmt::format("{}* c, const void* left, const void* right", is_real ? "float" : "int"),
              fmt::format(R"(const unsigned *a = (const unsigned*)left, *b = (const unsigned*)right;
  asm("{0} {{{1}}}, {{{2}}}, {{{3}}}, {{{1}}};"
      : {4}
      : {5}, {6});)",
                          instruction, numbered("%{}", 0, 4), numbered("%{}", 4, 4), numbered("%{}", 8, 2),
                          numbered(is_real ? R"("+f"(c[{}]))" : R"("+r"(c[{}]))", 0, 4),
                          numbered(R"("r"(a[{}]))", 0, 4), numbered(R"("r"(b[{}]))", 0, 2)));
}

Function group_mma(const kernel::GroupProduct& product, ElementType operand) {
  const auto [columns, a, b] = product;
  const auto descriptor = [](std::string_view pointer, const kernel::SharedMatrix& matrix) {
    // The swizzle, and in units of 16 bytes the strides of eight rows and of a panel. Then comes the address.
    const uint64_t swizzle = matrix.row_bytes == 128 ? 1 : matrix.row_bytes == 64 ? 2 : 3;
    const uint64_t fields = swizzle << 62 | static_cast<uint64_t>(matrix.row_bytes / 2) << 32 |
                            (matrix.is_transposed ? matrix.panel_bytes / 16 : 1) << 16;
    return fmt::format(R"("l"({:#x}ull | (unsigned)__cvta_generic_to_shared({}) >> 4))", fields, pointer);
  };
  const bool is_shared = a.row_bytes > 0;
  const int64_t sums = columns / 2;
  const std::string instruction =
      fmt::format("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1}", columns, info(operand).short_name);
  const std::string factors = is_shared
                                  ? fmt::format("%{}, %{}, 1, 1, 1, {:d}", sums, sums + 1, a.is_transposed)
                                  : fmt::format("{{{}}}, %{}, 1, 1, 1", numbered("%{}", sums, 4), sums + 4);
  return wrap(
      "void",
      instruction + "_" + join(product.payload(), "_", [](int64_t number) { return std::to_string(number); }),
      "float* c, const void* a, const void* b",
      fmt::format(R"(asm volatile("{} {{{}}}, {}, {:d};"
               : {}
               : {}, {});)",
                  instruction, numbered("%{}", 0, sums), factors, b.is_transposed,
                  numbered(R"("+f"(c[{}]))", 0, sums),
                  is_shared ? descriptor("a", a) : numbered(R"("r"(((const unsigned*)a)[{}]))", 0, 4),
                  descriptor("b", b)));
}

Function pin_registers(const ir::Type& array) {
  const int64_t words = byte_size(array.element, constant_value(array.shape[0])) / 4;
  const bool is_real = array.element == ElementType::F32;
  return wrap("void", fmt::format("pin_{}x{}", info(array.element).short_name, words), "void* array",
              fmt::format(R"(#pragma unroll
  for (int i = 0; i < {}; ++i) asm volatile("" : "+{}"((({}*)array)[i]) :: "memory");)",
                          words, is_real ? 'f' : 'r', is_real ? "float" : "unsigned"));
}

}  // namespace intarsia::target::ptx
