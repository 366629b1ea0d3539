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

}  // namespace intarsia::target::ptx
