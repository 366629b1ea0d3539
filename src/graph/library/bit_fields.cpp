#include "graph/library/bit_fields.h"

#include <algorithm>

#include "graph/library/resample.h"
#include "graph/library/reshape.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace intarsia::graph {
namespace {

int low_bits(int count) { return (1 << count) - 1; }

}  // namespace

Array unpack_fields(const Array& words, int64_t axis, int bits, const Expr& size) {
  const ElementInfo& word = info(words.element());
  check<InvalidInput>(word.kind == ElementKind::Unsigned, "packed integers cannot lie in {}", word.name);
  const int along = Array::resolve_axis(axis, words.rank());
  const int64_t per_word = word.bits / bits;
  Builder& builder = words.builder();
  builder.require(words.size(along) * per_word - size, "the packed integers are too few",
                  {words.size(along) * per_word, size});

  const Array steps = cast(arange(builder, 0, word.bits, bits), word.type);
  const Array shifts = resample(steps, 0, size, [&](const Expr& i) { return i % per_word; });
  const Array repeated = resample(words, along, size, [&](const Expr& i) { return i / per_word; });
  const Array shifted =
      elementwise(Scalar::ShiftRight, {repeated, unsqueeze(shifts, axis_range(1, words.rank() - along))});
  return cast(shifted & words.scalar(low_bits(bits)), ElementType::U8);
}

Tensor pack_fields(const Tensor& fields, int axis, int bits, int offset) {
  const int64_t per_word = info(ElementType::U32).bits / bits;
  std::vector<int64_t> shape = fields.shape();
  const int64_t size = std::exchange(shape[axis], ceil_div(shape[axis], per_word));
  const int64_t inner = std::ranges::fold_left(std::span(shape).subspan(axis + 1), 1L, std::multiplies());
  Tensor packed(ElementType::U32, shape);
  const std::span<uint32_t> words = packed.elements<uint32_t>();
  std::ranges::fill(words, 0);
  const std::span<const uint8_t> bytes = fields.elements<uint8_t>();
  for (int64_t row = 0; row * inner < fields.size(); ++row) {
    const int64_t position = row % size;
    const int64_t first_word = (row / size * shape[axis] + position / per_word) * inner;
    for (int64_t i = 0; i < inner; ++i) {
      const auto field = static_cast<uint32_t>((bytes[row * inner + i] + offset) & low_bits(bits));
      words[first_word + i] |= field << (position % per_word * bits);
    }
  }
  return packed;
}

}  // namespace intarsia::graph
