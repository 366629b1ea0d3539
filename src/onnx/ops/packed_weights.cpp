// ONNX Runtime's ops on weights of a few bits, which have a scale for each block and stay packed.

#include <bit>

#include "graph/library/bit_fields.h"
#include "graph/library/gather.h"
#include "graph/library/matmul.h"
#include "graph/library/quantize.h"
#include "graph/library/reshape.h"
#include "graph/library/views.h"
#include "onnx/ops/quantization.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

int read_bits(Node& node) {
  const int64_t bits = node.integer("bits", 4);
  check<Unsupported>(bits == 2 || bits == 4 || bits == 8, "weights of {} bits are not supported", bits);
  return static_cast<int>(bits);
}

int64_t checked_block(int64_t size) {
  check<InvalidInput>(size >= 16 && std::has_single_bit(static_cast<uint64_t>(size)),
                      "the block size {} is not a power of 2 from 16 on", size);
  return size;
}

/// A matrix of bytes. If it is a constant, it becomes words, from which a vector unpacks 32 bits a lane.
Array widest_words(const Node& node, const Array& bytes, const Exprs& shape) {
  check<InvalidInput>(bytes.element() == ElementType::U8, "the weights are {}, not uint8",
                      info(bytes.element()).name);
  Array matrix = reshape(bytes, shape);
  if (!bytes.value()->is(graph::kConstant)) return matrix;
  const Tensor stored(ElementType::U8, constant_values(shape), bytes.value()->get<Tensor>().data());
  return node.constant(graph::pack_fields(stored, 1, 8, 0));
}

Array mat_mul_n_bits_op(Node& node) {
  node.ignore("accuracy_level");  // It allows less precision, and demands none.
  check<Unsupported>(!node.flag("weight_prepacked"), "weights that are packed for a GPU are not supported");
  check<Unsupported>(!node.find_input(4), "group indices are not supported");
  const Expr depth = node.get<int64_t>("K");
  const Expr columns = node.get<int64_t>("N");
  const int64_t block = checked_block(node.get<int64_t>("block_size"));
  const int bits = read_bits(node);
  check<InvalidInput>(provably_nonnegative(min(depth, columns)), "K and N must not be negative");
  const Expr blocks = ceil_div(depth, block);

  const Array words = widest_words(node, node.input(1), {columns, blocks * (block / 8) * bits});
  const Array fields = unpack_fields(words, 1, bits, depth);
  const auto spread = [&](const Array& each) {
    return per_block(reshape(each, {columns, blocks}), fields, 1, block);
  };
  const Array scale = spread(node.float_input(2));
  const std::optional<Array> zero = node.find_input(3);
  const auto weights = [&] {
    if (!zero) return dequantize(fields, scale, fields.scalar(1 << (bits - 1)));
    if (is_float(zero->element())) return (cast(fields, scale.element()) - spread(*zero)) * scale;
    const Array packed = reshape(*zero, {columns, ceil_div(blocks * bits, 8)});
    return dequantize(fields, scale, spread(unpack_fields(packed, 1, bits, blocks)));
  }();
  return plus_bias(matmul(node.float_input(0), swap_axes(weights, 0, 1)), node.find_input(5));
}

/// Picks packed rows of a table, and unpacks only those.
Array gather_block_quantized_op(Node& node) {
  const Array table = Node::required(node.find_narrow_input(0), "data");
  const Array indices = node.input(1);
  const std::optional<Array> given_zero = node.find_narrow_input(3);
  const int64_t block = checked_block(node.integer("block_size", 128));
  const int last = table.rank() - 1;
  const int picked = Array::resolve_axis(node.integer("gather_axis", 0), table.rank());
  check<Unsupported>(
      Array::resolve_axis(node.integer("quantize_axis", 1), table.rank()) == last && picked != last,
      "the blocks must lie along the last axis, and the indices pick along another");
  const std::optional<NarrowType> narrow = node.narrow_type(table);
  check<Unsupported>(narrow ? table.value()->is(graph::kConstant) : table.element() == ElementType::U8,
                     "the table must be uint8, or an initialiser of a narrow type");
  const int stated_bits = read_bits(node);
  const int bits = narrow ? narrow->bits : stated_bits;

  const auto pick = [&](const Array& x) {
    if (x.rank() == 0) return x;
    check<InvalidInput>(x.rank() == table.rank(), "the scales and the zero points need {} axes, not {}",
                        table.rank(), x.rank());
    return take(x, indices, picked);
  };
  const Array words = pick(narrow ? pack_narrow(node, table, *narrow, last) : table);
  const Array fields = unpack_fields(words, -1, bits, table.size(last) * (narrow ? 1 : 8 / bits));
  const Array scale = pick(node.float_input(2));
  const auto zero = [&] {
    const Array stored = zero_point(node, given_zero, table.element());
    if (narrow) return pick(unsigned_zero(stored, *narrow));
    return given_zero ? unpack_fields(pick(stored), -1, bits, scale.size(-1))
                      : fields.scalar(1 << (bits - 1));
  }();
  return dequantize(fields, per_block(scale, fields, -1, block), per_block(zero, fields, -1, block));
}

}  // namespace

OpRows packed_weight_ops() {
  return {
      {"com.microsoft.GatherBlockQuantized", gather_block_quantized_op},
      {"com.microsoft.MatMulNBits", mat_mul_n_bits_op},
  };
}

}  // namespace intarsia::onnx
