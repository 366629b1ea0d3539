#include "graph/passes/move_quantization.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "graph/channels.h"

#include "graph/indexed.h"

#include "ir/constant.h"
#include "ir/rewriter.h"

namespace intarsia::graph {
namespace {

/// Bounds the recursion through concatenations of concatenations.
constexpr int kMostDepth = 16;

/// A positive scale and a zero point that hold for a whole tensor.
struct Grid {
  double scale, zero;
  ElementType type;

  bool operator==(const Grid&) const = default;
};

std::optional<Grid> grid_of(const Op& op, Scalar function) {
  if (!op.is(kElementwise, function) || op.operand(1)->element() != ElementType::F32) return std::nullopt;
  const auto scale = uniform_value(op.operand(1));
  const auto zero = uniform_value(op.operand(2));
  if (!scale || !zero || *scale <= 0 || !std::isnormal(static_cast<float>(*scale * 0x1p17)))
    return std::nullopt;
  return Grid{*scale, *zero, op.operand(2)->element()};
}

class QuantizationMover {
 public:
  explicit QuantizationMover(const Function& graph) : users_(find_users(graph)), builder_(graph) {}

  Function run(const Function& graph) {
    return rewrite(graph, builder_, [&](ir::Rewriter& rewriter, const Value& old) {
      const Op op = rewriter.translate(*old);
      Value moved;
      if (const auto grid = grid_of(op, Scalar::Quantize)) {
        const Value codes = find_codes(op.operand(0), *grid, 0);
        moved = codes ? view(codes, op.map(0)) : requantize_in_place(op);
      } else if (op.is(kConcat) && !is_only_quantized(old)) {
        moved = concatenation_of_codes(op);
      } else if (op.is(kReduce, Scalar::Max)) {
        moved = maximum_of_codes(op);
      }
      const Value result = moved ? moved : builder_.add(op);
      if (users_.at(old).size() > 1) shared_.insert(result);
      return result;
    });
  }

 private:
  Value view(const Value& x, const IndexMap& map) {
    const Type type{x->element(), extents(map.domain)};
    if (map.is_identity() && type == x->type) return x;
    return builder_.add({&kView, {}, type, map.domain, {{x, map}}});
  }

  Value convert(Scalar function, const Value& x, const Grid& grid) {
    const Variables axes = index::make_axes(x->shape());
    const IndexMap everywhere{axes, {}, {}};
    Op op{&kElementwise,
          function,
          {function == Scalar::Quantize ? grid.type : ElementType::F32, x->shape()},
          axes};
    op.operands = {{x, IndexMap::identity(axes)},
                   {builder_.scalar(ElementType::F32, grid.scale), everywhere},
                   {builder_.scalar(grid.type, grid.zero), everywhere}};
    return builder_.add(std::move(op));
  }

  /// `x` quantised, if there is a better way to that than through its floats.
  Value find_codes(const Value& x, const Grid& grid, int depth) {
    if (grid_of(*x, Scalar::Dequantize) == grid) return view(x->operand(0), x->map(0));
    if ((!x->is(kConcat) && !x->is(kView)) || shared_.contains(x) || depth == kMostDepth) return nullptr;
    Op op = *x;
    op.type.element = grid.type;
    for (Operand& operand : op.operands) {
      const Value codes = find_codes(operand.value, grid, depth + 1);
      // A view may take only a few of its source's elements.
      if (!codes && x->is(kView) && !operand.value->is(kConstant)) return nullptr;
      operand.value = codes ? codes : convert(Scalar::Quantize, operand.value, grid);
    }
    return builder_.add(std::move(op));
  }

  bool is_only_quantized(const Value& old) const {
    const Values& users = users_.at(old);
    return users.size() == 1 && grid_of(*users[0], Scalar::Quantize) && users[0]->map(0).is_identity();
  }

  /// A constant operand at each position of `axis`, if it depends on no other.
  static std::optional<std::vector<ir::Number>> along(const Operand& operand, const Variable& axis) {
    if (!operand.value->is(kConstant)) return std::nullopt;
    const Expr offset = linearize(operand.map->results, operand.value->shape());
    Variables used{axis};
    collect_variables(offset, used);
    if (used.size() > 1 || !fits_table(axis.extent())) return std::nullopt;
    const std::vector<ir::Number> all = ir::to_numbers(operand.value->get<Tensor>());
    std::vector<ir::Number> numbers;
    for (const int64_t position : tabulate(offset, axis)) numbers.push_back(all.at(position));
    return numbers;
  }

  /// Dequantises tensors that are joined along `axis`, each of which is read from a dequantize. The result
  /// has a scale and a zero point for each channel. Null if they have them along another axis.
  Value dequantize_channels(const std::vector<Operand>& pieces, int axis,
                            const std::function<Value()>& join) {
    std::array<std::vector<ir::Number>, 2> parameters;
    for (const Operand& piece : pieces) {
      if (!piece.value->is(kElementwise, Scalar::Dequantize) || piece.value->element() != ElementType::F32 ||
          piece.value->operand(0)->element() != pieces[0].value->operand(0)->element())
        return nullptr;
      for (size_t i = 0; i < parameters.size(); ++i) {
        const auto numbers = along(through(piece, 1 + i), piece.map->domain[axis]);
        if (!numbers) return nullptr;
        parameters[i].append_range(*numbers);
      }
    }
    const Value codes = join();
    const Variables axes = index::make_axes(codes->shape());
    Op op{&kElementwise,
          Scalar::Dequantize,
          {ElementType::F32, codes->shape()},
          axes,
          {{codes, IndexMap::identity(axes)}}};
    for (const auto& [numbers, type] :
         std::views::zip(parameters, std::array{ElementType::F32, codes->element()})) {
      const bool is_uniform = std::ranges::all_of(numbers, [&](ir::Number x) {
        return std::bit_cast<int64_t>(x) == std::bit_cast<int64_t>(numbers[0]);
      });
      op.operands.push_back(is_uniform
                                ? Operand{builder_.scalar(type, numbers[0]), IndexMap{axes, {}, {}}}
                                : Operand{builder_.constant(to_tensor(type, {std::ssize(numbers)}, numbers)),
                                          IndexMap{axes, {axes[axis]}, {}}});
    }
    return builder_.add(std::move(op));
  }

  Value codes_of(const Operand& real) {
    const Operand codes = through(real, 0);
    return view(codes.value, *codes.map);
  }

  Value concatenation_of_codes(Op op) {
    const auto axis = joined_axis(op);
    if (!axis) return nullptr;
    std::vector<Operand> pieces;
    for (const Operand& piece : op.operands) {
      const bool is_view = piece.value->is(kView) && piece.value->operands.size() == 1;
      pieces.push_back(
          is_view ? piece.value->operands[0]
                  : Operand{piece.value, IndexMap::identity(index::make_axes(piece.value->shape()))});
    }
    return dequantize_channels(pieces, *axis, [&] {
      for (auto&& [operand, piece] : std::views::zip(op.operands, pieces)) operand.value = codes_of(piece);
      op.type.element = op.operand(0)->element();
      return builder_.add(op);
    });
  }

  /// A quantize that picks elements of a dequantize gets one of its own, which picks the codes.
  Value requantize_in_place(Op op) {
    if (op.map(0).is_identity()) return nullptr;
    for (int axis = 0; axis < op.rank(); ++axis) {
      const Value real =
          dequantize_channels({op.operands[0]}, axis, [&] { return codes_of(op.operands[0]); });
      if (!real) continue;
      op.operands[0] = {real, IndexMap::identity(op.axes)};
      return builder_.add(std::move(op));
    }
    return nullptr;
  }

  Value maximum_of_codes(Op op) {
    const auto grid = grid_of(*op.operand(0), Scalar::Dequantize);
    // The maximum of nothing is minus infinity, which has no code. A dilated window may step over its whole
    // input.
    const auto has_no_gaps = [&](const Variable& tap) {
      return provably_nonnegative(tap.extent() - 1) &&
             std::ranges::all_of(op.map(0).defined.conditions(), [&](const Expr& edge) {
               const auto step = stride(edge, tap);
               return step && provably_within(*step + 1, 3);
             });
    };
    if (!grid || !std::ranges::all_of(extra_axes(op), has_no_gaps)) return nullptr;
    op.operands[0] = through(op.operands[0], 0);
    op.type.element = grid->type;
    return convert(Scalar::Dequantize, builder_.add(std::move(op)), *grid);
  }

  ir::ValueMap<Values> users_;
  ir::Builder builder_;
  /// The new values that have several users.
  std::unordered_set<Value> shared_;
};

}  // namespace

Function move_quantization(const Function& graph) { return QuantizationMover(graph).run(graph); }

}  // namespace intarsia::graph
