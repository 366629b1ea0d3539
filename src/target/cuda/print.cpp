#include "target/cuda/print.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernel/gpu/place_shared.h"
#include "kernel/tile/touches.h"
#include "support/text.h"
#include "target/cuda/ptx.h"
#include "target/source/printer.h"

namespace intarsia::target {
namespace {

using enum ElementType;
using ir::Scalar;
using kernel::Memory;

ElementType integer_like(ElementType type, ElementKind kind) {
  return *find_element_type(kind, info(type).bits);
}

class CudaPrinter final : public SourcePrinter {
 public:
  explicit CudaPrinter(const ir::Function& kernel)
      : SourcePrinter(kernel),
        has_group_products_(
            kernel::any_op(kernel.body, [](const Value& op) { return op->is(kernel::kGroupMma); })) {}

  Text run() {
    line("extern __shared__ __align__(1024) char shared[];");
    print(kernel_.body);
    for (const ir::Size& size : kernel_.sizes) parameters_.push_back("int " + size.symbol.name());
    return fmt::format("{}extern \"C\" __global__ void __launch_bounds__({})\nkernel({}) {{\n{}}}\n",
                       definitions(), constant_value(kernel::thread_of(kernel_).extent()),
                       join(parameters_, ", ", std::identity()), body());
  }

 private:
  Text type_name(ElementType type) const override {
    static const std::map<ElementType, Text> kNames{
        {Bool, "bool"},    {I8, "signed char"},     {U8, "unsigned char"},
        {I16, "short"},    {U16, "unsigned short"}, {I32, "int"},
        {U32, "unsigned"}, {I64, "long long"},      {U64, "unsigned long long"},
        {F32, "float"},    {F64, "double"}};
    return kNames.at(is_half(type) ? U16 : type);
  }

  ElementType index_type(const ir::Expr& e) const override {
    // Whatever the order of the terms, each partial sum lies between these.
    double low = std::min<double>(e.constant_term(), 0);
    double high = std::max<double>(e.constant_term(), 0);
    for (const index::Term& term : e.terms()) {
      const index::Range range = ir::Expr(0, {term}).range();
      low += std::min<double>(range.low, 0);
      high += std::max<double>(range.high, 0);
    }
    return std::max(-low, high) <= std::numeric_limits<int32_t>::max() ? I32 : I64;
  }

  Text constant(const Text& name, ElementType type, const Text& value) const override {
    return fmt::format("const {} {} = {};", type_name(type), name, value);
  }
  Text convert(const Text& integer, ElementType type) const override {
    return fmt::format("({}){}", type_name(type), integer);
  }
  Text choose(const Text& condition, const Text& then, const Text& otherwise) const override {
    return fmt::format("({} ? {} : {})", condition, then, otherwise);
  }

  Text literal(ElementType type, const Tensor& value) override {
    const ir::Number number = ir::to_numbers(value)[0];
    if (type == Bool) return number.integer != 0 ? "true" : "false";
    if (is_half(type)) return convert(fmt::format("{:#x}", value.elements<uint16_t>()[0]), type);
    if (!is_float(type))
      return type == I32 && number.integer >= 0
                 ? std::to_string(number.integer)
                 : convert(fmt::format("{:#x}ull", static_cast<uint64_t>(number.integer)), type);
    if (std::isfinite(number.real))
      return fmt::format(fmt::runtime(std::signbit(number.real) ? "({}{})" : "{}{}"),
                         real_digits(number.real, type), type == F32 ? "f" : "");
    return convert(
        fmt::format("__uint_as_float({:#x})", std::bit_cast<uint32_t>(static_cast<float>(number.real))),
        type);
  }

  static Text call(std::string_view function, const Lanes& arguments) {
    return fmt::format("{}({})", function, join(arguments, ", ", bare));
  }

  Text call(const ptx::Function& function, const Lanes& arguments) {
    require(function.definition);
    return call(function.name, arguments);
  }

  Text bitcast(const Text& x, ElementType from, ElementType to) {
    if (info(to).bits < 32 || is_float(from) == is_float(to)) return convert(x, to);
    const bool is_single = info(to).bits == 32;
    if (is_float(to)) return call(is_single ? "__int_as_float" : "__longlong_as_double", {x});
    return convert(call(is_single ? "__float_as_int" : "__double_as_longlong", {x}), to);
  }

  Text cast(const Text& x, ElementType from, ElementType to) {
    if (is_half(from) || is_half(to)) return call(ptx::convert(from, to), {x});
    if (!is_float(from) || is_float(to) || to == Bool) return convert(x, to);
    // These saturate, where a cast would be undefined.
    const bool is_signed = info(to).kind == ElementKind::Signed;
    const Text whole = call(fmt::format("__{}2{}{}_rz", type_name(from), is_signed ? "" : "u",
                                        info(to).bits == 64 ? "ll" : "int"),
                            {x});
    if (info(to).bits >= 32)
      return from == F32 && info(to).bits == 32 ? whole : choose(fmt::format("({0} == {0})", x), whole, "0");
    const int64_t most = (int64_t{1} << (info(to).bits - is_signed)) - 1;
    return convert(is_signed ? fmt::format("min(max({}, {}), {})", whole, -most - 1, most)
                             : fmt::format("min({}, {}u)", whole, most),
                   to);
  }

  Text on_integers(Scalar function, ElementType type, const Lanes& in) {
    const ElementType bits = type == Bool ? U8 : integer_like(type, ElementKind::Unsigned);
    const Text count = fmt::format("({} & {})", in.back(), info(type).bits - 1);
    switch (function) {
      case Scalar::Divide:
        require(
            "template <class T>\n__device__ __forceinline__ T divide(T a, T b) {\n  return b == 0 ? 0 : "
            "(T)-1 < 0 && b == (T)-1 ? (T)(0ull - a) : a / b;\n}");
        return call("divide<" + type_name(type) + ">", in);
      // Only unsigned arithmetic wraps.
      case Scalar::Add:
      case Scalar::Subtract:
      case Scalar::Multiply:
        return convert(fmt::format("({} {} {})", convert(in[0], bits), operator_of(function, type), in[1]),
                       type);
      case Scalar::MultiplyAdd:
        return convert(fmt::format("({} * {} + {})", convert(in[0], bits), in[1], in[2]), type);
      case Scalar::ShiftLeft:
        return convert(fmt::format("({} << {})", convert(in[0], bits), count), type);
      case Scalar::ShiftRight:
        return fmt::format("({} >> {})", in[0], count);
      case Scalar::Abs:
        return info(type).kind == ElementKind::Signed ? call("abs", in) : in[0];
      default:
        return call(describe(function).name, in);
    }
  }

  /// Whether an op makes a float of `a & b | c`.
  static bool builds_float(const Op& op) {
    return op.variant == Scalar::Bitcast && op.element() == F32 &&
           op.operand(0)->is(kernel::kApply, Scalar::Or) &&
           op.operand(0)->operand(0)->is(kernel::kApply, Scalar::And);
  }

  Text apply(const Op& op, int64_t lane, const Lanes& in) override {
    const bool may_overflow =
        info(op.element()).kind == ElementKind::Signed && op.variant.as<Scalar>() <= Scalar::Multiply;
    if (const Text plain = may_overflow ? "" : infix(op, in); !plain.empty()) return plain;
    if (builds_float(op)) {
      const Op& bits = *op.operand(0);
      return bitcast(call(ptx::and_or(), {operand(*bits.operand(0), 0, lane),
                                          operand(*bits.operand(0), 1, lane), operand(bits, 1, lane)}),
                     U32, F32);
    }
    const ElementType type = op.element();
    const auto function = op.variant.as<Scalar>();
    if (function == Scalar::Cast) return cast(in[0], op.operand(0)->element(), type);
    if (function == Scalar::Bitcast) return bitcast(in[0], op.operand(0)->element(), type);
    if (function == Scalar::Negate) return "(-" + in[0] + ")";
    if (!is_float(type)) return on_integers(function, type, in);
    if (function == Scalar::Min || function == Scalar::Max) {
      if (type == F32) return call(ptx::extreme(function), in);
      return choose(
          fmt::format("({1} {2} {0} || {1} != {1})", in[0], in[1], function == Scalar::Min ? "<" : ">"),
          in[1], in[0]);
    }
    if (function == Scalar::Exp2 && type == F32) return call(ptx::exp2(), in);
    const std::string_view name = function == Scalar::MultiplyAdd ? "fma"
                                  : function == Scalar::Abs       ? "fabs"
                                  : function == Scalar::Round     ? "rint"
                                                                  : describe(function).name;
    return call(fmt::format("{}{}", name, type == F32 ? "f" : ""), in);
  }

  Text loop_header(const Op& loop, const Text& extent) override {
    if (loop.variant == kernel::Loop::Unrolled) line("#pragma unroll");
    return fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", loop.axes[0].name(), extent);
  }

  static bool is_wide(const Op& access) {
    return !access.axes.empty() && access.variant != kernel::Access::Gather;
  }

  Text vector_type(const ir::Type& type) {
    require("template <class T, int N>\nstruct alignas(N * sizeof(T)) Vector {\n  T lanes[N];\n};");
    return fmt::format("Vector<{}, {}>", type_name(type.element), kernel::lane_count(type));
  }

  Lanes load(const Value& op) override {
    const auto guarded = [&](const Text& place, const Text& zero, int64_t lane) {
      return kernel::mask_of(*op) ? choose(mask(*op, lane), place, zero) : place;
    };
    if (is_wide(*op)) {
      const Text type = vector_type(op->type);
      line(fmt::format("const auto {} = {};", name(op),
                       bare(guarded(fmt::format("*(const {}*)&{}", type, element(*op)), type + "{}", 0))));
    }
    Lanes lanes;
    for (int64_t lane = 0; lane < kernel::lane_count(op->type); ++lane) {
      if (is_wide(*op)) {
        lanes.push_back(fmt::format("{}.lanes[{}]", name(op), lane));
      } else {
        lanes.push_back(op->operand(0)->variant == Memory::Number
                            ? name(op->operand(0))
                            : define(op, guarded(element(*op, 0, lane), "0", lane), lane));
      }
    }
    return lanes;
  }

  void store(const Op& op) override {
    Lanes values;
    for (int64_t lane = 0; lane < kernel::lane_count(op.operand(1)->type); ++lane)
      values.push_back(operand(op, 1, lane));
    if (is_wide(op))
      return masked(op, 0,
                    fmt::format("*({}*)&{} = {{{{{}}}}};", vector_type(op.operand(1)->type), element(op),
                                join(values, ", ", bare)));
    for (int64_t lane = 0; lane < values.size(); ++lane)
      masked(op, lane, fmt::format("{} = {};", element(op, 0, lane), bare(values[lane])));
  }

  void declare_buffer(const Value& op) {
    const Text type = type_name(op->element());
    if (op->variant == Memory::Local)
      return line(fmt::format("alignas(16) {} {}[{}];", type, name(op), constant_value(op->shape()[0])));
    if (op->variant == Memory::Shared)
      return line(
          fmt::format("auto* const {} = ({}*)(shared + {});", name(op), type, kernel::shared_offset(*op)));
    parameters_.push_back(fmt::format("{}{}{} {}", kernel::is_read_only(*op) ? "const " : "", type,
                                      op->variant == Memory::Number ? "" : "*", name(op)));
  }

  Text atomic(const Value& op) {
    const ElementType type = op->element();
    const bool is_swap = op->is(kernel::kSwapIf);
    kernel::at_line_of(*op, [&] {
      check<Unsupported>(info(type).bits > 8, "CUDA cannot update {} atomically", info(type).name);
    });
    const bool needs_sign =
        !is_swap && (is_float(type) || op->variant == Scalar::Min || op->variant == Scalar::Max);
    const ElementType used = needs_sign ? type : integer_like(type, ElementKind::Unsigned);
    Lanes in{fmt::format("({}*)&{}", type_name(used), element(*op))};
    for (size_t i = 1; i < (is_swap ? 3 : 2); ++i) in.push_back(bitcast(operand(*op, i), type, used));
    const Text old = bitcast(call(is_swap ? "atomicCAS" : atomic_name(*op), in), used, type);
    return define(op, !is_swap && kernel::mask_of(*op) ? choose(mask(*op), old, "0") : old);
  }

  /// The statement of an op that has neither a result nor a region.
  Text instruction(const Op& op) {
    Lanes pointers;
    for (size_t i = 0; i < op.operands.size() && op.operands[i].map; ++i)
      pointers.push_back("&" + element(op, i));
    if (op.is(kernel::kGroupMma))
      return call(ptx::group_mma(kernel::GroupProduct::of(op), op.operand(2)->element()), pointers);
    if (op.is(kernel::kMma)) return call(ptx::mma(op.get<Text>(), op.operand(0)->element()), pointers);
    if (op.is(kernel::kLoadMatrices))
      return call(
          ptx::load_matrices(constant_value(op.get<ir::Expr>()), op.variant.as<kernel::MatrixOrder>()),
          pointers);
    check(op.is(kernel::kCopyAsync), "CUDA has no {}", op.def->name);
    pointers.push_back(mask(op));
    return call(ptx::copy_async(byte_size(op.operand(0)->element(), constant_value(op.axes[0].extent()))),
                pointers);
  }

  void order(std::string_view instruction) {
    line(fmt::format(R"(asm volatile("{};" ::: "memory");)", instruction));
  }
  void pin(const Value& local) { line(call(ptx::pin_registers(local->type), {name(local)}) + ";"); }

  void async(const Op& op) {
    const bool multiplies = op.variant == kernel::Work::Products;
    for (const kernel::Touch& touch : kernel::touches(op.regions[0])) {
      if (touch.op->is(kernel::kGroupMma) && touch.memory() == Memory::Local) pin(touch.buffer());
    }
    if (multiplies) order("wgmma.fence.sync.aligned");
    print(op.regions[0]);
    order(multiplies ? "wgmma.commit_group.sync.aligned" : "cp.async.commit_group");
  }

  Text other(const Value& op) override {
    if (op->is(kernel::kAtomic) || op->is(kernel::kSwapIf)) return atomic(op);
    if (op->is(kernel::kExchange))
      return define(
          op, call("__shfl_xor_sync", {"0xffffffff", operand(*op, 0), expression(op->get<ir::Expr>())}));
    if (op->is(kernel::kBuffer)) {
      declare_buffer(op);
    } else if (op->is(kernel::kBlock) || op->is(kernel::kThread)) {
      line(constant(op->axes[0].name(), I32, op->is(kernel::kBlock) ? "blockIdx.x" : "threadIdx.x"));
    } else if (op->is(kernel::kAsync)) {
      async(*op);
    } else if (op->is(kernel::kWait)) {
      order(fmt::format(
          "{} {}",
          op->variant == kernel::Work::Copies ? "cp.async.wait_group" : "wgmma.wait_group.sync.aligned",
          constant_value(op->get<ir::Expr>())));
      for (const ir::Operand& local : op->operands) pin(local.value);
    } else if (op->is(kernel::kBarrier)) {
      // The matrix units see shared memory through another proxy than the threads do.
      if (has_group_products_) order("fence.proxy.async.shared::cta");
      line("__syncthreads();");
    } else {
      line(instruction(*op) + ";");
    }
    return {};
  }

  bool has_group_products_;
  Lanes parameters_;
};

}  // namespace

std::string to_cuda(const ir::Function& kernel) { return CudaPrinter(kernel).run(); }

}  // namespace intarsia::target
