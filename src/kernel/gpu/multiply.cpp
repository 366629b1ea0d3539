#include "kernel/gpu/multiply.h"

#include <algorithm>

#include "kernel/gpu/choose_swizzles.h"
#include "kernel/gpu/ops.h"
#include "kernel/gpu/partitions.h"
#include "kernel/rearrange.h"

namespace intarsia::kernel {
namespace {

using machine::Gpu;

constexpr int64_t kMatrixRows = 8;

class Product {
 public:
  Product(Builder& builder, Registers& registers, const Op& gemm, const Gpu& gpu)
      : builder_(builder),
        registers_(registers),
        gemm_(gemm),
        gpu_(gpu),
        layout_(product_layout(gemm, gpu, registers.partition_of(gemm.operand(0)))) {}

  void run(bool is_async) {
    if (!layout_.is_grouped || is_async) return run_steps();
    builder_.add(
        {.def = &kAsync, .variant = Work::Products, .regions = {builder_.region([&] { run_steps(); })}});
    Op wait{.def = &kWait, .variant = Work::Products, .payload = Expr(0)};
    for (const ir::Operand& operand : gemm_.operands) {
      if (registers_.is_partitioned(operand.value)) wait.operands.push_back({operand.value});
    }
    builder_.add(std::move(wait));
  }

 private:
  void run_steps() {
    const int64_t step = layout_.instruction ? layout_.instruction->k : 1;
    builder_.loop(layout_.instruction ? Loop::Unrolled : Loop::Serial, "k", gemm_.axes[2].extent() / step,
                  [&](const Expr& k) {
                    k_ = k * step;
                    builder_.when(gemm_.get<Predicate>().substitute({gemm_.axes[2], k_}), [&] {
                      layout_.is_grouped ? by_group() : layout_.instruction ? by_instruction() : by_element();
                    });
                  });
  }

  /// Where a factor has the element of a row of `a` or a column of `b`, at `k` within the current step.
  Exprs subscripts(size_t operand, const Exprs& element) const {
    return gemm_.map(operand).at(Exprs{element[0], element[0], k_ + element[1]}).results;
  }

  void by_element() {
    const Value& sums = gemm_.operand(0);
    registers_.for_each_element(
        layout_.c, {gemm_.axes[0].extent(), gemm_.axes[1].extent()}, [&](const Exprs& point) {
          const auto factor = [&](size_t operand) {
            return builder_.cast(
                builder_.load({gemm_.operand(operand), subscripts(operand, {point[operand - 1], 0})}),
                sums->element());
          };
          const Place sum = registers_.place(sums, point);
          builder_.store(sum,
                         builder_.apply(Scalar::MultiplyAdd, {factor(1), factor(2), builder_.load(sum)}));
        });
  }

  void by_instruction() {
    const machine::MatrixInstruction& row = *layout_.instruction;
    const Value a = load_factor(1, layout_.a);
    const Value b = load_factor(2, layout_.b);
    const auto first_register = [&](size_t operand, const Value& local, const Expr& line) {
      const Place place = registers_.place(
          local, local == gemm_.operand(operand) ? subscripts(operand, {line, 0}) : Exprs{line, 0});
      return indexed(place.buffer, place.subscripts);
    };
    // The tiles of the first warp stand for those of all, since the registers are the same.
    const int64_t pairs = layout_.b.registers.size() > row.b.registers.size() ? 2 : 1;
    builder_.loop(Loop::Unrolled, "m", gemm_.axes[0].extent() / layout_.c.span(0), [&](const Expr& m) {
      builder_.loop(
          Loop::Unrolled, "n", gemm_.axes[1].extent() / layout_.c.span(1) * pairs, [&](const Expr& n) {
            const Exprs corner{m * layout_.c.span(0), n / pairs * layout_.c.span(1) + n % pairs * row.n};
            const Place sums = registers_.place(gemm_.operand(0), corner);
            builder_.add({.def = &kMma,
                          .operands = {indexed(sums.buffer, sums.subscripts), first_register(1, a, corner[0]),
                                       first_register(2, b, corner[1])},
                          .payload = row.name});
          });
    });
  }

  SharedMatrix describe_factor(size_t operand) const {
    const Value& buffer = gemm_.operand(operand);
    if (registers_.is_partitioned(buffer)) return {};
    const int64_t row_bytes = panel_row_bytes(buffer->type);
    return {row_bytes, row_bytes * constant_value(*(buffer->shape().end() - 2)),
            gemm_.map(operand).results.back() != gemm_.axes[2]};
  }

  void by_group() {
    const GroupProduct product{constant_value(gemm_.axes[1].extent()), describe_factor(1),
                               describe_factor(2)};
    builder_.loop(Loop::Unrolled, "m", gemm_.axes[0].extent() / layout_.c.span(0), [&](const Expr& m) {
      const Expr top = m * layout_.c.span(0);
      const Value& a = gemm_.operand(1);
      const Exprs left =
          product.a.row_bytes == 0
              ? registers_.place(a, subscripts(1, {top, 0})).subscripts
              : subscripts(1, {top + registers_.thread() / GroupProduct::kThreads * GroupProduct::kRows, 0});
      builder_.add(
          {.def = &kGroupMma,
           .operands = {indexed(gemm_.operand(0), registers_.place(gemm_.operand(0), {top, 0}).subscripts),
                        indexed(a, left), indexed(gemm_.operand(2), subscripts(2, {0, 0}))},
           .payload = product.payload()});
    });
  }

  /// Whether eight neighbours along one axis of a factor are 16 aligned bytes.
  bool has_rows(size_t operand, size_t axis) const {
    const int64_t run = Gpu::kWidestAccess / byte_size(layout_.instruction->operand);
    const Variable lane("lane", run);
    const Expr offset =
        index::Substitution(gemm_.axes[axis], Variable("run", gemm_.axes[axis].extent() / run) * run +
                                                  lane)(offset_of(gemm_.operands[operand]));
    return gpu_.has_matrix_load && gemm_.axes[axis].extent() % run == 0 && stride(offset, lane) == Expr(1) &&
           alignment(offset - lane) >= run;
  }

  /// The local buffer that has the current step of a factor.
  Value load_factor(size_t operand, const Partition& partition) {
    const Value& source = gemm_.operand(operand);
    if (registers_.is_partitioned(source)) return source;
    const Exprs shape{gemm_.axes[operand - 1].extent(), layout_.instruction->k};
    Value local = registers_.allocate(partition, {source->element(), shape});
    const bool is_transposed = !has_rows(operand, 2);
    if (is_transposed && (info(source->element()).bits != 16 || !has_rows(operand, operand - 1))) {
      registers_.for_each_element(partition, shape, [&](const Exprs& element) {
        builder_.store(registers_.place(local, element),
                       builder_.load({source, subscripts(operand, element)}));
      });
      return local;
    }
    // Across a warp, each word of registers is one matrix. Eight threads point at its rows.
    const int64_t packed = Gpu::kBankBytes / byte_size(source->element());
    const Expr words = local->shape()[0] / packed;
    const int64_t count = std::min<int64_t>(alignment(words), 4);
    const Variable& thread = registers_.thread();
    builder_.loop(Loop::Unrolled, "group", words / count, [&](const Expr& group) {
      const Expr word = group * count + thread / kMatrixRows % count;
      Exprs element = partition.element(thread / gpu_.warp * gpu_.warp,
                                        delinearize(word * packed, partition.register_shape(shape)));
      element[is_transposed] += thread % kMatrixRows;
      builder_.add({&kLoadMatrices,
                    is_transposed ? MatrixOrder::Transposed : MatrixOrder::Plain,
                    {},
                    {},
                    {indexed(local, {group * count * packed}), indexed(source, subscripts(operand, element))},
                    Expr(count)});
    });
    return local;
  }

  Builder& builder_;
  Registers& registers_;
  const Op& gemm_;
  const Gpu& gpu_;
  ProductLayout layout_;
  Expr k_;
};

}  // namespace

void multiply(Builder& builder, Registers& registers, const Op& gemm, const Gpu& gpu, bool is_async) {
  Product(builder, registers, gemm, gpu).run(is_async);
}

}  // namespace intarsia::kernel
