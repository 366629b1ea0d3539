#include "kernel/tile/library.h"

#include <algorithm>
#include <cmath>

#include "index/text.h"
#include "support/arithmetic.h"

namespace intarsia::kernel {
namespace {

constexpr int64_t kLogRecords = 1 << 14;

bool is_private(const Tile& tile) { return tile.buffer->variant == Memory::Local; }

std::string shape_text(const Tile& tile) { return "[" + join(tile.shape()) + "]"; }

int resolve_axis(int64_t axis, const Tile& tile) {
  const int64_t rank = std::ssize(tile.map.domain);
  check<InvalidInput>(axis >= -rank && axis < rank, "a buffer of {} has no axis {}", shape_text(tile), axis);
  return static_cast<int>(floor_mod(axis, rank));
}

Term combine(TileBuilder& builder, Scalar function, const Term& a, const Term& b) {
  const ElementType type = arithmetic_type(type_of(a));
  return builder.apply(function, {to_value(builder, a, type), to_value(builder, b, type)});
}

Term identity(TileBuilder& builder, Scalar function, ElementType type) {
  return builder.scalar(type, identity_of(function, type));
}

bool may_overlap(const Tile& source, const Tile& target) {
  return source.buffer == target.buffer && product(source.shape()).is_constant();
}

/// A copy that stays as it is while the tile is overwritten.
Tile staged(TileBuilder& builder, const Tile& tile) {
  const Memory memory = is_private(tile) || builder.is_in_spread() ? Memory::Local : Memory::Fragment;
  Tile result = builder.allocate(memory, {tile.element, tile.shape()});
  copy(builder, tile, result);
  return result;
}

using Write = std::function<void(const Tile& target, const Exprs& point, const Term& term)>;

void transfer(TileBuilder& builder, const Tile& source, const Tile& target, const Write& write) {
  const bool has_same_rank = source.map.domain.size() == target.map.domain.size() &&
                             source.squeeze().shape() != target.squeeze().shape();
  if (source.map != target.map && may_overlap(source, target))
    return transfer(builder, staged(builder, source), target, write);
  const Tile from = has_same_rank ? source : source.squeeze();
  const Tile to = has_same_rank ? target : target.squeeze();
  const auto may_agree = [](const Expr& a, const Expr& b) {
    return a == b || !a.is_constant() || !b.is_constant();
  };
  check<InvalidInput>(std::ranges::equal(from.shape(), to.shape(), may_agree), "{} cannot be copied to {}",
                      shape_text(source), shape_text(target));
  Exprs shape = to.shape();
  std::ranges::transform(shape, from.shape(), shape.begin(), [](const Expr& a, const Expr& b) {
    return a.is_constant() || !b.is_constant() ? a : b;
  });
  builder.for_each_point(
      shape, [&](const Exprs& point) { write(to, point, builder.read(from, point)); },
      is_private(source) || is_private(target));
}

/// A matrix that a product can read as it is.
Tile as_operand(TileBuilder& builder, const Tile& matrix) {
  Tile operand = matrix;
  if (!matrix.map.defined.always() || is_argument(*matrix.buffer) ||
      matrix.element != matrix.buffer->element()) {
    operand = builder.allocate(Memory::Shared, {matrix.element, matrix.shape()});
    copy(builder, matrix, operand);
  }
  builder.swizzle(operand);
  return operand;
}

void record(TileBuilder& builder, const Tile& log, int64_t message, const Expr& position, const Term& term) {
  const ElementType type = arithmetic_type(type_of(term));
  const Term bits = reinterpret(builder, convert(builder, term, type),
                                *find_element_type(ElementKind::Signed, info(type).bits));
  const Term high = info(type).bits == 64 ? compute(builder, "shr", {bits, Expr(32)}) : Expr(0);
  const Expr row = to_index(builder, builder.exchange(Scalar::Add, log, {0, 0}, Expr(1))) + 1;
  int64_t column = 0;
  for (const Term& field : {Term(Expr(message)), Term(position), bits, high})
    builder.write(log, {row, column++}, field);
}

}  // namespace

Tile box_at(const Tile& tile, const Exprs& corner, const Tile& like) {
  Exprs shape = like.squeeze(corner.size()).shape();
  check<InvalidInput>(shape.size() <= corner.size(), "a buffer of {} has no box of {}", shape_text(tile),
                      shape_text(like));
  shape.insert(shape.begin(), corner.size() - shape.size(), 1);
  return tile.slice(corner, shape);
}

void copy(TileBuilder& builder, const Tile& source, const Tile& target) {
  if (source.buffer->variant == Memory::Fragment) builder.swizzle(target);
  if (target.buffer->variant == Memory::Fragment) builder.swizzle(source);
  transfer(builder, source, target,
           [&](const Tile& to, const Exprs& point, const Term& term) { builder.write(to, point, term); });
}

void accumulate(TileBuilder& builder, Scalar function, const Tile& source, const Tile& target) {
  transfer(builder, source, target, [&](const Tile& to, const Exprs& point, const Term& term) {
    builder.accumulate(function, to, point, term);
  });
}

void fill(TileBuilder& builder, const Tile& tile, const Term& term) {
  builder.for_each_point(
      tile.shape(), [&](const Exprs& point) { builder.write(tile, point, term); }, is_private(tile));
}

void gemm(TileBuilder& builder, const Tile& a, const Tile& b, const Tile& c, const GemmOptions& options) {
  check<InvalidInput>(!builder.is_in_spread(), "a gemm cannot stand inside a parallel loop");
  const std::array matrices{a.squeeze(2), b.squeeze(2), c.squeeze(2)};
  for (const Tile& matrix : matrices) {
    check<InvalidInput>(
        matrix.map.domain.size() == 2 && product(matrix.shape()).is_constant() && !is_private(matrix),
        "a gemm takes matrices of constant size that the block shares, not {}", shape_text(matrix));
    check<InvalidInput>(is_float(matrix.element) == is_float(c.element),
                        "a gemm cannot add products of {} to {}", info(matrix.element).name,
                        info(c.element).name);
  }
  const auto oriented = [](Exprs pair, bool is_transposed) {
    return is_transposed ? Exprs{pair[1], pair[0]} : pair;
  };
  const Exprs left = oriented(matrices[0].shape(), options.transpose_a);
  const Exprs right = oriented(matrices[1].shape(), options.transpose_b);
  check<InvalidInput>(left[1] == right[0] && matrices[2].shape() == Exprs{left[0], right[1]},
                      "[{}] times [{}] does not give {}", join(left), join(right), shape_text(c));

  const bool is_direct = c.buffer->variant == Memory::Fragment &&
                         matrices[2].map == Tile::whole(c.buffer).map && c.element == c.buffer->element() &&
                         c.buffer != a.buffer && c.buffer != b.buffer;
  const Tile sums =
      is_direct ? matrices[2]
                : builder.allocate(Memory::Fragment, {arithmetic_type(c.element), matrices[2].shape()});
  const auto start_sums = [&](bool clears) {
    if (clears)
      fill(builder, sums, Expr(0));
    else if (!is_direct)
      copy(builder, matrices[2], sums);
  };
  if (const auto* number = std::get_if<Expr>(&options.clears); number && number->is_constant()) {
    start_sums(*number != 0);
  } else {
    builder.open_if(options.clears);
    start_sums(true);
    builder.open_else();
    start_sums(false);
    builder.close();
  }
  const Variables axes{builder.fresh_variable("i", left[0]), builder.fresh_variable("j", right[1]),
                       builder.fresh_variable("k", left[1])};
  const auto operand = [&](const Tile& tile, const Exprs& point) {
    return indexed(tile.buffer, tile.map.at(point).results, axes);
  };
  builder.add({&kGemm,
               options.policy,
               {},
               axes,
               {operand(sums, {axes[0], axes[1]}),
                operand(as_operand(builder, matrices[0]), oriented({axes[0], axes[2]}, options.transpose_a)),
                operand(as_operand(builder, matrices[1]), oriented({axes[2], axes[1]}, options.transpose_b))},
               Predicate{}});
  if (!is_direct) copy(builder, sums, matrices[2]);
}

void reduce(TileBuilder& builder, const Tile& source, const Tile& target, const Reduction& reduction) {
  if (may_overlap(source, target)) return reduce(builder, staged(builder, source), target, reduction);
  const int axis = resolve_axis(reduction.axis, source);
  Exprs kept = source.shape();
  kept[axis] = 1;
  check<InvalidInput>(source.slice(Exprs(kept.size()), kept).squeeze().shape() == target.squeeze().shape(),
                      "reducing axis {} of {} does not give {}", axis, shape_text(source),
                      shape_text(target));
  const Tile results = target.view(kept, target.element);
  if (reduction.clears)
    fill(builder, target,
         reduction.takes_magnitudes ? Expr(0) : identity(builder, reduction.function, target.element));
  const bool is_serial = is_private(source) || is_private(target) || builder.is_in_spread();
  builder.for_each_point(
      source.shape(),
      [&](Exprs point) {
        Term term = builder.read(source, point);
        if (reduction.takes_magnitudes) term = compute(builder, "abs", {term});
        point[axis] = 0;
        is_serial ? builder.write(results, point,
                                  combine(builder, reduction.function, builder.read(results, point), term))
                  : builder.accumulate(reduction.function, results, point, term);
      },
      is_serial);
}

void scan(TileBuilder& builder, Scalar function, const Tile& source, const Tile& target, int64_t axis_given,
          bool reverse) {
  check<InvalidInput>(source.shape() == target.shape() && product(source.shape()).is_constant(),
                      "a scan takes two buffers of one constant shape, not {} and {}", shape_text(source),
                      shape_text(target));
  const int axis = resolve_axis(axis_given, source);
  const int64_t length = constant_value(source.shape()[axis]);
  const bool is_serial = is_private(source) || is_private(target);
  // Each piece is scanned by one thread. Then the totals of the pieces before it are added to each element.
  const auto piece = static_cast<int64_t>(std::ceil(std::sqrt(length)));
  const Tile partial = builder.allocate(is_serial || builder.is_in_spread() ? Memory::Local : Memory::Shared,
                                        {arithmetic_type(target.element), source.shape()});
  const auto at = [&](Exprs point, const Expr& position) {
    point[axis] = reverse ? length - 1 - position : position;
    return point;
  };
  const auto carry = [&](const Exprs& point, const Expr& from, const Expr& to) {
    builder.write(partial, at(point, to),
                  combine(builder, function, builder.read(partial, at(point, from)),
                          builder.read(partial, at(point, to))));
  };
  const auto for_each_row = [&](const Expr& rows, const Expr& steps,
                                const std::function<void(const Exprs&, const Expr& step)>& body) {
    Exprs shape = source.shape();
    shape[axis] = rows;
    builder.for_each_point(
        shape,
        [&](const Exprs& point) {
          body(point, builder.open_loop(Loop::Serial, steps));
          builder.close();
        },
        is_serial);
  };
  copy(builder, source, partial);
  for_each_row(intarsia::ceil_div(length, piece), piece - 1, [&](const Exprs& point, const Expr& step) {
    carry(point, point[axis] * piece + step, point[axis] * piece + step + 1);
  });
  for_each_row(1, length / piece - 1, [&](const Exprs& point, const Expr& step) {
    carry(point, (step + 1) * piece - 1, (step + 2) * piece - 1);
  });
  builder.for_each_point(
      source.shape(),
      [&](const Exprs& point) {
        const Expr position = reverse ? length - 1 - point[axis] : point[axis];
        const Term own = builder.read(partial, point);
        const Term total =
            combine(builder, function, builder.read(partial, at(point, position / piece * piece - 1)), own);
        builder.write(target, point,
                      compute(builder, "select",
                              {Predicate{position - piece, piece - 2 - position % piece}, total, own}));
      },
      is_serial);
}

void im2col(TileBuilder& builder, const Tile& image, const Tile& columns, const Expr& row_tile,
            const Expr& column_tile, const Window& window) {
  const Exprs shape = image.shape();
  const Exprs tile = columns.shape();
  check<InvalidInput>(shape.size() == 4 && tile.size() == 2,
                      "im2col takes an NHWC image and a matrix, not {} and {}", shape_text(image),
                      shape_text(columns));
  check<InvalidInput>(window.size > 0 && window.stride > 0 && window.dilation > 0 && window.padding >= 0,
                      "a window's size, stride and dilation are positive, and its padding is not negative");
  const auto positions = [&](const Expr& extent) {
    return max((extent + 2 * window.padding - window.dilation * (window.size - 1) - 1) / window.stride + 1,
               1);
  };
  builder.for_each_point(tile, [&](const Exprs& point) {
    const Expr row = row_tile * tile[0] + point[0];
    const Expr column = column_tile * tile[1] + point[1];
    const Expr line = row / positions(shape[2]);
    const Expr tap = column / shape[3];
    const auto pixel = [&](const Expr& position, const Expr& step) {
      return position * window.stride + step * window.dilation - window.padding;
    };
    // A column past the last tap is given no image.
    const Expr batch = select(window.size * window.size - 1 - tap, line / positions(shape[1]), -1);
    builder.write(
        columns, point,
        builder.read(image, {batch, pixel(line % positions(shape[1]), tap / window.size),
                             pixel(row % positions(shape[2]), tap % window.size), column % shape[3]}));
  });
}

Type log_type() { return {ElementType::I32, {kLogRecords + 1, 4}}; }

void print(TileBuilder& builder, const Tile& log, int64_t message, const Term& term) {
  builder.for_each_point(
      {}, [&](const Exprs&) { record(builder, log, message, -1, term); }, builder.knows_threads());
}

void print(TileBuilder& builder, const Tile& log, int64_t message, const Tile& tile) {
  builder.for_each_point(
      tile.shape(),
      [&](const Exprs& point) {
        record(builder, log, message, linearize(point, tile.shape()), builder.read(tile, point));
      },
      is_private(tile));
}

}  // namespace intarsia::kernel
