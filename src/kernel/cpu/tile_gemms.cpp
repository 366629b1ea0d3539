#include "kernel/cpu/tile_gemms.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "kernel/builder.h"
#include "kernel/rearrange.h"
#include "kernel/tile/touches.h"
#include "support/arithmetic.h"

namespace intarsia::kernel {
namespace {

/// More rows than this gain nothing, and their addresses would not fit the registers.
constexpr int64_t kMostRows = 8;

struct RegisterTile {
  int64_t rows = kMostRows, vectors, lanes;

  RegisterTile(const Op& gemm, const machine::Cpu& cpu) : lanes(cpu.lanes(gemm.operand(0)->element())) {
    vectors = std::min<int64_t>(intarsia::ceil_div(constant_value(gemm.axes[1].extent()), lanes),
                                cpu.vector_registers / 8);
    while (!cpu.holds_product_tile(rows, vectors)) --rows;
  }

  int64_t width() const { return vectors * lanes; }
  Layout panels(int depth_axis, int column_axis) const {
    return Layout({{column_axis}, {depth_axis}, {column_axis, width()}});
  }
};

/// The layouts of the buffers whose own layout the first product that reads them can choose.
ir::ValueMap<Layout> choose_panels(const Function& kernel, const machine::Cpu& cpu) {
  std::unordered_set<Value> open;
  for (const Value& hint : kernel.find(kSwizzle)) open.insert(hint->operand(0));
  ir::ValueMap<Layout> layouts;
  for (const Touch& touch : touches(kernel.body)) {
    const Op& gemm = *touch.op;
    if (!gemm.is(kGemm) || touch.operand != 2 || !open.contains(touch.buffer()) ||
        touch.buffer()->element() != gemm.operand(0)->element())
      continue;
    const RegisterTile tile(gemm, cpu);
    if (touch.subscripts() == Exprs{gemm.axes[2], gemm.axes[1]})
      layouts.emplace(touch.buffer(), tile.panels(0, 1));
    if (touch.subscripts() == Exprs{gemm.axes[1], gemm.axes[2]})
      layouts.emplace(touch.buffer(), tile.panels(1, 0));
  }
  return layouts;
}

class GemmTiler {
 public:
  GemmTiler(Builder& builder, Op gemm, const machine::Cpu& cpu)
      : builder_(builder),
        gemm_(std::move(gemm)),
        tile_(gemm_, cpu),
        type_(gemm_.operand(0)->element()),
        columns_(constant_value(gemm_.axes[1].extent())) {}

  void run() {
    const Variables& axes = gemm_.axes;
    if (gemm_.operand(1)->element() != type_)
      pack(gemm_.operands[1], {axes[0], axes[2]}, Layout::row_major(2));
    const Variable lane("lane", tile_.lanes);
    const Expr offset = index::Substitution(
        axes[1], Variable("vector", ceil_div(axes[1].extent(), tile_.lanes)) * tile_.lanes +
                     lane)(offset_of(gemm_.operands[2]));
    if (gemm_.operand(2)->element() != type_ || stride(offset, lane).value_or(2).range().high > 1)
      pack(gemm_.operands[2], {axes[2], axes[1]}, tile_.panels(0, 1));

    for_each_piece("panel", columns_, tile_.width(), [&](const Expr& column, int64_t width) {
      for_each_piece("tile", constant_value(axes[0].extent()), tile_.rows,
                     [&](const Expr& row, int64_t rows) {
                       multiply(row, rows, column, intarsia::ceil_div(width, tile_.lanes));
                     });
    });
  }

 private:
  void pack(ir::Operand& factor, const Variables& axes, const Layout& layout) {
    const Value packed =
        builder_.at_top([&] { builder_.buffer(Memory::Scratch, {type_, extents(axes)}, layout); });
    builder_.spread(axes, [&] {
      builder_.store({packed, index::to_exprs(axes)},
                     builder_.cast(builder_.load({factor.value, factor.map->results}), type_));
    });
    factor = indexed(packed, index::to_exprs(axes), gemm_.axes);
  }

  void for_each_piece(const std::string& name, int64_t total, int64_t size,
                      const std::function<void(const Expr& start, int64_t size)>& body) {
    builder_.loop(Loop::Serial, name, total / size, [&](const Expr& piece) { body(piece * size, size); });
    if (total % size > 0) body(total / size * size, total % size);
  }

  void multiply(const Expr& first_row, int64_t rows, const Expr& first_column, int64_t vectors) {
    const Value totals = builder_.buffer(Memory::Local, {type_, {rows, vectors * tile_.lanes}});
    using Element = std::function<Place(size_t operand)>;
    const auto for_each_total =
        [&](const Expr& k,
            const std::function<void(const Place& total, const Element&, const Value& inside)>& body) {
          builder_.loop(Loop::Unrolled, "row", rows, [&](const Expr& row) {
            builder_.loop(Loop::Unrolled, "vector", vectors, [&](const Expr& vector) {
              builder_.loop(Loop::Vectorized, "lane", tile_.lanes, [&](const Expr& lane) {
                const Expr column = vector * tile_.lanes + lane;
                const Exprs point{first_row + row, first_column + column, k};
                body(
                    {totals, {row, column}},
                    [&](size_t operand) {
                      return Place{gemm_.operand(operand), gemm_.map(operand).at(point).results};
                    },
                    builder_.mask({columns_ - 1 - point[1]}));
              });
            });
          });
        };
    Expr depth = gemm_.axes[2].extent();
    for (const Expr& condition : gemm_.get<Predicate>().conditions())
      depth = min(depth, condition + gemm_.axes[2] + 1);

    for_each_total(0, [&](const Place& total, const Element& element, const Value& inside) {
      builder_.store(total, builder_.load(element(0), inside));
    });
    builder_.loop(Loop::Serial, "k", depth, [&](const Expr& k) {
      for_each_total(k, [&](const Place& total, const Element& element, const Value& inside) {
        builder_.store(total, builder_.apply(Scalar::MultiplyAdd,
                                             {builder_.load(element(1)), builder_.load(element(2), inside),
                                              builder_.load(total)}));
      });
    });
    for_each_total(0, [&](const Place& total, const Element& element, const Value& inside) {
      builder_.store(element(0), builder_.load(total), inside);
    });
  }

  Builder& builder_;
  Op gemm_;
  RegisterTile tile_;
  ElementType type_;
  int64_t columns_;
};

}  // namespace

Function tile_gemms(const Function& kernel, const machine::Cpu& cpu) {
  const ir::ValueMap<Layout> panels = choose_panels(kernel, cpu);
  Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
    Op op = rewriter.translate(*old);
    if (panels.contains(old)) op.payload = panels.at(old);
    if (!op.is(kGemm)) return op.is(kSwizzle) ? nullptr : rewriter.add(std::move(op), old->regions);
    GemmTiler(builder, std::move(op), cpu).run();
    return nullptr;
  });
}

}  // namespace intarsia::kernel
