// Scaled dot-product attention, with its masks and its cache of keys and values.

#include "graph/library/attention.h"

#include <limits>

#include "graph/library/matmul.h"
#include "graph/library/reshape.h"
#include "graph/library/views.h"
#include "onnx/ops/table.h"

namespace intarsia::onnx {
namespace {

enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kLengths };

constexpr double kMasked = -std::numeric_limits<double>::infinity();

Array with_heads(Node& node, Input input, std::string_view count) {
  Array x = node.float_input(input);
  check<InvalidInput>(x.rank() == node.input(kQuery).rank() && (x.rank() == 3 || x.rank() == 4),
                      "the queries, keys and values must all have 3 axes, or all 4");
  if (x.rank() == 3) return split_heads(x, node.get<int64_t>(count));
  if (const auto heads = node.find<int64_t>(count))
    node.builder().equate(x.size(1), *heads, fmt::format("{} must be the number of heads", quote(count)));
  return x;
}

Array with_past(Node& node, Input present, Input past) {
  const Array x = with_heads(node, present, "kv_num_heads");
  const std::optional<Array> earlier = node.find_input(past);
  return earlier ? graph::concat({*earlier, x}, 2) : x;
}

/// The mask may leave out the last keys, which hides them.
Array apply_mask(const Array& scores, const Array& mask) {
  check<InvalidInput>(mask.rank() > 0, "the mask has no axes");
  const Array bias = mask.element() == ElementType::Bool ? where(mask, scores.scalar(0), kMasked)
                                                         : cast(mask, scores.element());
  std::vector<graph::Padding> paddings(mask.rank());
  paddings.back().after = scores.size(-1) - mask.size(-1);
  scores.builder().require(paddings.back().after, "the mask must not be longer than the keys",
                           {mask.size(-1), scores.size(-1)});
  const Array whole = paddings.back().after == 0 ? bias : pad(bias, paddings, bias.scalar(kMasked));
  return scores + broadcast_to(whole, scores.shape());
}

/// Hides the keys that are padding, or lie too far before or after a query.
Array apply_positions(Node& node, Array scores) {
  const auto hide = [&](const Array& hidden) { scores = where(hidden, kMasked, scores); };
  const Array key = arange(node.builder(), 0, scores.size(3));
  Array query = unsqueeze(arange(node.builder(), 0, scores.size(2)), {1});
  if (const std::optional<Array> lengths = node.find_input(kLengths)) {
    check<InvalidInput>(!node.find_input(kPastKey), "lengths do not go with past keys");
    const Array length = reshape(*lengths, {scores.size(0), 1, 1, 1});
    hide(~less(key, length));
    query = query + length - query.scalar_size(scores.size(2));
  } else if (const std::optional<Array> past = node.find_input(kPastKey)) {
    query = query + query.scalar_size(past->size(2));
  }
  const int64_t before = node.integer("left_window_size", -1);
  const int64_t after = node.integer("right_window_size", -1);
  check<InvalidInput>(before >= -1 && after >= -1, "a window size is below -1");
  if (node.flag("is_causal")) hide(less(query, key));
  if (before >= 0) hide(less(query.scalar_size(before), query - key));
  if (after >= 0) hide(less(query.scalar_size(after), key - query));
  return scores;
}

Results attention_op(Node& node) {
  check<InvalidInput>(node.find_input(kPastKey).has_value() == node.find_input(kPastValue).has_value(),
                      "past keys and past values go together");
  const Array query = with_heads(node, kQuery, "q_num_heads");
  const Array key = with_past(node, kKey, kPastKey);
  const Array value = with_past(node, kValue, kPastValue);
  const std::optional<int64_t> precision = node.find<int64_t>("softmax_precision");
  const std::optional<double> scale = node.find<double>("scale");
  const double cap = node.real("softcap", 0);
  const std::optional<Array> mask = node.find_input(kMask);

  const Array products = matmul(query, swap_axes(share_heads(key, query.size(1)), 2, 3));
  const Array scaled =
      products * (scale ? query.scalar(*scale) : 1.0 / sqrt(query.scalar_size(query.size(3))));
  const Array capped = cap > 0 ? tanh(scaled / cap) * cap : scaled;
  const Array masked = apply_positions(node, mask ? apply_mask(capped, *mask) : capped);
  const Array weights =
      cast(attention_weights(precision ? cast(masked, element_type(*precision)) : masked), query.element());
  const Array y = matmul(weights, share_heads(value, query.size(1)));

  const Arrays stages{scaled, capped, masked, weights};
  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  check<InvalidInput>(stage >= 0 && stage < std::ssize(stages), "there is no output mode {}", stage);
  return Arrays{node.input(kQuery).rank() == 3 ? merge_heads(y) : y, key, value, stages[stage]};
}

}  // namespace

OpRows attention_ops() {
  return {
      {"Attention", attention_op},
  };
}

}  // namespace intarsia::onnx
