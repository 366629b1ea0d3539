// A value of a narrow type lives in 32 bits: an integer extended by its sign or by zeros, and a float as its
// bits.

#include "target/wgsl/print.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernel/tile/touches.h"
#include "support/text.h"
#include "target/source/printer.h"

namespace intarsia::target {
namespace {

using enum ElementType;
using ir::Scalar;
using kernel::Memory;

ElementType carrier(ElementType type) {
  if (type == Bool || type == F32) return type;
  return info(type).kind == ElementKind::Signed ? I32 : U32;
}

class WgslPrinter final : public SourcePrinter {
 public:
  WgslPrinter(const ir::Function& kernel, const ShaderInterface& interface)
      : SourcePrinter(kernel), interface_(interface) {
    for (const kernel::Touch& touch : kernel::touches(kernel.body)) {
      if (touch.op->is(kernel::kAtomic) || touch.op->is(kernel::kSwapIf)) atomics_.insert(touch.buffer());
    }
    bool has_used_output = false;
    for (const Value& op : kernel.body) {
      has_used_output |= std::ranges::contains(kernel::touches({op}), Memory::Output, &kernel::Touch::memory);
      orders_storage_ |= has_used_output &&
                         kernel::any_op({op}, [](const Value& inner) { return inner->is(kernel::kBarrier); });
    }
  }

  Text run() {
    for (size_t i = 0; i < kernel_.sizes.size(); ++i)
      line(constant(kernel_.sizes[i].symbol.name(), I32, size_at(i)));
    print(kernel_.body);
    if (interface_.tests_loops) test_loops();
    return fmt::format(
        "{}@group(0) @binding({}) var<uniform> sizes: array<vec4<i32>, {}>;\n\n{}@compute "
        "@workgroup_size({})\n"
        "fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) grid: vec3u,\n"
        "        @builtin(local_invocation_index) invocation: u32) {{\n{}}}\n",
        globals_, bindings_, kernel_.sizes.size() / 4 + 1, definitions(),
        constant_value(kernel::thread_of(kernel_).extent()), body());
  }

 private:
  static Text size_at(size_t position) { return fmt::format("sizes[{}][{}]", position / 4, position % 4); }

  /// A thread that has used up its trips leaves every further loop after the first.
  void test_loops() {
    globals_ += fmt::format("@group(0) @binding({}) var<storage, read_write> fault: u32;\n", bindings_ + 1);
    line("var trips = 0;");
    line(fmt::format("while (trips < min({}, 1) + 2) {{ trips++; }}", size_at(kernel_.sizes.size())));
    line("if (trips < 3) { fault = 1u; }");
  }

  Text type_name(ElementType type) const override { return Text(info(carrier(type)).short_name); }
  /// Sizes and loaded indices have wide ranges, which the runtime's limits and the tests of bounds narrow.
  ElementType index_type(const ir::Expr& e) const override {
    static constexpr int64_t kWideRange = 1 << 26;
    ir::Variables used;
    collect_variables(e, used);
    const bool is_exact = std::ranges::all_of(used, [](const ir::Variable& v) {
      return v.extent().as_constant().value_or(kWideRange) < kWideRange;
    });
    check<Unsupported>(
        !is_exact || (std::in_range<int32_t>(e.range().low) && std::in_range<int32_t>(e.range().high)),
        "WebGPU computes indices in 32 bits, and this kernel needs more; cast an index to uint32 before "
        "arithmetic that may wrap");
    return I32;
  }
  Text constant(const Text& name, ElementType type, const Text& value) const override {
    return fmt::format("let {}: {} = {};", name, type_name(type), value);
  }
  Text convert(const Text& integer, ElementType type) const override {
    return fmt::format("{}({})", type_name(type), bare(integer));
  }
  Text choose(const Text& condition, const Text& then, const Text& otherwise) const override {
    // Without their parentheses, `a < b, c > d` would read as a list of template arguments.
    return fmt::format("select({}, {}, {})", otherwise, then, condition);
  }

  Text literal(ElementType type, const Tensor& value) override {
    const ir::Number number = ir::to_numbers(value)[0];
    if (type == Bool) return number.integer != 0 ? "true" : "false";
    if (carrier(type) == U32)
      return fmt::format("{}u", is_half(type) ? value.elements<uint16_t>()[0] : number.integer);
    if (type != F32)
      return number.integer < 0 ? convert(std::to_string(number.integer), I32)
                                : fmt::format("{}i", number.integer);
    if (std::isfinite(number.real))
      return fmt::format(fmt::runtime(std::signbit(number.real) ? "({}f)" : "{}f"),
                         real_digits(number.real, type));
    // WGSL refuses an infinity or a NaN that it can work out while it compiles.
    require("fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }");
    return fmt::format("from_bits({:#x}u)", value.elements<uint32_t>()[0]);
  }

  /// Cuts an integer in the carrier of a type to the type's width.
  static Text wrapped(const Text& x, ElementType type) {
    return info(type).bits == 32 ? x : fmt::format("extractBits({}, 0u, {}u)", bare(x), info(type).bits);
  }

  Text cast(const Text& x, ElementType from, ElementType to) const {
    if (from == F16) return fmt::format("unpack2x16float({}).x", x);
    if (to == Bool || to == F32) return convert(x, to);
    if (from != F32) return wrapped(convert(x, to), to);
    const int64_t count = int64_t{1} << info(to).bits;
    const int64_t least = carrier(to) == I32 ? -count / 2 : 0;
    return info(to).bits == 32 ? convert(x, to)
                               : convert(fmt::format("clamp({}, {}f, {}f)", x, least, least + count - 1), to);
  }

  Text apply(const Op& op, int64_t, const Lanes& in) override {
    if (const Text plain = infix(op, in); !plain.empty()) return plain;
    const ElementType type = op.element();
    const auto function = op.variant.as<Scalar>();
    const auto call = [&](std::string_view name) {
      return fmt::format("{}({})", name, join(in, ", ", bare));
    };
    switch (function) {
      case Scalar::Cast:
        return cast(in[0], op.operand(0)->element(), type);
      case Scalar::Bitcast:
        return wrapped(call("bitcast<" + type_name(type) + ">"), type);
      case Scalar::Divide:
        require(
            fmt::format("fn divide_{0}(a: {0}, b: {0}) -> {0} {{ return select(a / b, {0}(0), b == 0); }}",
                        type_name(type)));
        return call("divide_" + type_name(type));
      case Scalar::MultiplyAdd:
        return is_float(type) ? call("fma") : fmt::format("({} * {} + {})", in[0], in[1], in[2]);
      case Scalar::Negate:
        return fmt::format("({}{})", type == U32 ? "0u - " : "-", in[0]);
      case Scalar::ShiftLeft:
      case Scalar::ShiftRight:
        return fmt::format("({} {} ({} & 31u))", in[0], function == Scalar::ShiftLeft ? "<<" : ">>",
                           convert(in[1], U32));
      default:
        return type == Bool ? fmt::format("({} {} {})", in[0], function == Scalar::Min ? "&" : "|", in[1])
                            : call(describe(function).name);
    }
  }

  Text loop_header(const Op& loop, const Text& extent) override {
    return fmt::format("for (var {0} = 0; {0} < {1}; {0}++)", loop.axes[0].name(), extent);
  }

  /// WebGPU keeps every access inside its buffer, so a load needs no mask. It refuses a constant that is
  /// outside.
  Lanes load(const Value& op) override {
    Lanes lanes;
    for (int64_t lane = 0; lane < kernel::lane_count(op->type); ++lane) {
      const Text place = is_outside(*op, lane) ? name(op->operand(0)) + "[0]" : element(*op, 0, lane);
      lanes.push_back(
          define(op, atomics_.contains(op->operand(0)) ? "atomicLoad(&" + place + ")" : place, lane));
    }
    return lanes;
  }

  static bool is_outside(const Op& access, int64_t lane) {
    return kernel::in_bounds(access.operand(0), {offset(access, 0, lane)}).never();
  }

  void store(const Op& op) override {
    for (int64_t lane = 0; lane < kernel::lane_count(op.operand(1)->type); ++lane) {
      if (is_outside(op, lane)) continue;
      masked(
          op, lane,
          fmt::format(fmt::runtime(atomics_.contains(op.operand(0)) ? "atomicStore(&{}, {});" : "{} = {};"),
                      element(op, 0, lane), bare(operand(op, 1, lane))));
    }
  }

  void declare_buffer(const Value& op) {
    const Text cell = atomics_.contains(op) ? "atomic<u32>" : type_name(op->element());
    if (kernel::is_argument(*op)) {
      globals_ += fmt::format("@group(0) @binding({}) var<storage, {}> {}: array<{}>;\n", bindings_,
                              interface_.is_writable.at(bindings_) ? "read_write" : "read", name(op), cell);
      ++bindings_;
      return;
    }
    const Text array = fmt::format("{}: array<{}, {}>;", name(op), cell, constant_value(op->shape()[0]));
    op->variant == Memory::Local ? line("var " + array) : void(globals_ += "var<workgroup> " + array + "\n");
  }

  void atomic(const Value& op) {
    line(fmt::format("var {}: u32;", name(op)));
    if (!is_outside(*op, 0))
      masked(
          *op, 0,
          fmt::format("{} = {}(&{}, {});", name(op), atomic_name(*op), element(*op), bare(operand(*op, 1))));
  }

  /// WGSL's own may fail for no reason.
  void swap_if(const Value& op) {
    line(fmt::format("var {}: u32;", name(op)));
    if (is_outside(*op, 0)) return;
    nest("loop", [&] {
      line(fmt::format("let outcome = atomicCompareExchangeWeak(&{}, {}, {});", element(*op), operand(*op, 1),
                       operand(*op, 2)));
      line(name(op) + " = outcome.old_value;");
      line(fmt::format("if (outcome.exchanged || outcome.old_value != {}) {{ break; }}", operand(*op, 1)));
    });
  }

  Text other(const Value& op) override {
    if (op->is(kernel::kBuffer)) {
      declare_buffer(op);
    } else if (op->is(kernel::kBlock)) {
      line(constant(op->axes[0].name(), I32, "i32(group.y * grid.x + group.x)"));
      line(fmt::format("if ({} >= {}) {{ return; }}", op->axes[0].name(), size_at(kernel_.sizes.size())));
    } else if (op->is(kernel::kThread)) {
      line(constant(op->axes[0].name(), I32, "i32(invocation)"));
    } else if (op->is(kernel::kBarrier)) {
      line(orders_storage_ ? "storageBarrier(); workgroupBarrier();" : "workgroupBarrier();");
    } else if (op->is(kernel::kAsync)) {
      print(op->regions[0]);
    } else if (op->is(kernel::kAtomic) || op->is(kernel::kSwapIf)) {
      op->is(kernel::kAtomic) ? atomic(op) : swap_if(op);
      return name(op);
    } else {
      check(op->is(kernel::kWait), "WGSL has no {}", op->def->name);
    }
    return {};
  }

  const ShaderInterface& interface_;
  std::unordered_set<Value> atomics_;
  /// Whether a barrier may come after a use of an output.
  bool orders_storage_ = false;
  Text globals_;
  int bindings_ = 0;
};

}  // namespace

std::string to_wgsl(const ir::Function& kernel, const ShaderInterface& interface) {
  return WgslPrinter(kernel, interface).run();
}

}  // namespace intarsia::target
