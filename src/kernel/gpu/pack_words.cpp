#include "kernel/gpu/pack_words.h"

#include <numeric>

#include "ir/rewriter.h"
#include "kernel/gpu/place_shared.h"
#include "kernel/passes/expand_atomics.h"
#include "kernel/tile/touches.h"

namespace intarsia::kernel {
namespace {

using enum ElementType;
using enum Scalar;

constexpr int64_t kWordBytes = 4;

class WordPacker {
 public:
  explicit WordPacker(const Function& kernel) : builder_(kernel) {
    for (const Touch& touch : touches(kernel.body)) {
      if (touch.op->is(kAtomic)) updated_.insert(touch.buffer());
    }
    if (const int64_t bytes = shared_bytes(kernel); bytes > 0)
      pool_ = builder_.at_top([&] { add_placed(builder_, words(Memory::Shared, bytes), 0); });
  }

  Function run(const Function& kernel) {
    return rewrite(kernel, builder_, [&](ir::Rewriter& rewriter, const Value& old) -> Value {
      at_line_of(*old, [&] {
        check<Unsupported>(!old->def->has_result || info(old->element()).bits <= 32, "WebGPU has no {}",
                           info(old->element()).name);
      });
      if (old->is(kBuffer, Memory::Shared)) return pool_;
      if (is_packed(old))
        return builder_.add(words(old->variant, old->shape()[0] * byte_size(old->element())));
      if (old->operands.empty() || !is_packed(old->operand(0))) return rewriter.copy(old);
      const Op op = rewriter.translate(*old);
      element_ = old->operand(0)->element();
      start_ = op.operand(0) == pool_ ? shared_offset(*old->operand(0)) : 0;
      if (op.is(kLoad)) return load(op);
      if (op.is(kAtomic)) return atomic(op);
      store(op);
      return nullptr;
    });
  }

 private:
  static Op words(ir::Variant memory, const Expr& bytes) {
    return {.def = &kBuffer,
            .variant = memory,
            .type = {U32, {ceil_div(bytes, kWordBytes)}},
            .payload = Layout::row_major(1)};
  }

  bool is_packed(const Value& op) const {
    return op->is(kBuffer, Memory::Shared) ||
           (is_argument(*op) && (byte_size(op->element()) < kWordBytes || updated_.contains(op)));
  }

  int64_t per_word() const { return kWordBytes / byte_size(element_); }
  static Expr offset(const Op& access, int64_t lane) {
    return access.map(0).at(Exprs(access.axes.size(), lane)).results[0];
  }
  Place word_of(const Op& access, int64_t lane) const {
    return {access.operand(0), {start_ / kWordBytes + offset(access, lane) / per_word()}};
  }
  Value shift_of(const Op& access, int64_t lane) {
    return builder_.cast(builder_.index(offset(access, lane) % per_word() * info(element_).bits, {}, I32),
                         U32);
  }
  Value mask_at(const Op& access, int64_t lane) {
    return mask_of(access) ? builder_.lane(mask_of(access), lane) : nullptr;
  }
  Value word(int64_t bits) { return builder_.scalar(U32, ir::Number{.integer = bits}); }

  ElementType bits_type() const { return *find_element_type(ElementKind::Unsigned, info(element_).bits); }
  Value convert(const Value& x, ElementType type) {
    return x->element() == type ? x : builder_.apply(element_ == Bool ? Cast : Bitcast, {x}, type);
  }

  Value extract(const Value& whole, const Op& access, int64_t lane) {
    return convert(
        per_word() == 1
            ? whole
            : builder_.cast(builder_.apply(ShiftRight, {whole, shift_of(access, lane)}), bits_type()),
        element_);
  }

  Value placed(const Value& x, const Op& access, int64_t lane) {
    const Value bits = builder_.cast(convert(x, bits_type()), U32);
    return per_word() == 1 ? bits : builder_.apply(ShiftLeft, {bits, shift_of(access, lane)});
  }

  /// Ones for the other elements of the word.
  Value others(const Op& access, int64_t lane) {
    return builder_.apply(
        Xor,
        {builder_.apply(ShiftLeft, {word((int64_t{1} << info(element_).bits) - 1), shift_of(access, lane)}),
         word(0xffff'ffff)});
  }

  /// The lanes that share a word and fill it.
  int64_t run_of(const Op& access) const {
    const bool is_whole =
        !access.axes.empty() && access.variant != Access::Gather && access.axes[0].extent() % per_word() == 0;
    return is_whole ? per_word() : 1;
  }

  Value load(const Op& op) {
    const int64_t lanes = lane_count(op.type);
    Value result;
    Value whole;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      if (lane % run_of(op) == 0) whole = builder_.load(word_of(op, lane), mask_at(op, lane));
      const Value part = builder_.broadcast(extract(whole, op, lane), op.shape());
      std::vector<int64_t> picks(lanes, lanes);
      std::iota(picks.begin(), picks.begin() + lane, 0);
      result = result ? builder_.shuffle(result, part, picks) : part;
    }
    return result;
  }

  void store(const Op& op) {
    for (int64_t first = 0; first < lane_count(op.operand(1)->type); first += run_of(op)) {
      Value bits = placed(builder_.lane(op.operand(1), first), op, first);
      for (int64_t lane = first + 1; lane < first + run_of(op); ++lane)
        bits = builder_.apply(Or, {bits, placed(builder_.lane(op.operand(1), lane), op, lane)});
      if (run_of(op) == per_word()) {
        builder_.store(word_of(op, first), bits, mask_at(op, first));
      } else {
        builder_.atomic(And, word_of(op, first), others(op, first), mask_at(op, first));
        builder_.atomic(Or, word_of(op, first), bits, mask_at(op, first));
      }
    }
  }

  Value atomic(const Op& op) {
    const auto function = op.variant.as<Scalar>();
    const bool is_native =
        function != Multiply && (element_ == U32 || (element_ == I32 && function != Min && function != Max));
    if (is_native)
      return extract(builder_.atomic(function, word_of(op, 0), placed(op.operand(1), op, 0), mask_of(op)), op,
                     0);
    return extract(update_by_swapping(
                       builder_, word_of(op, 0), mask_of(op),
                       [&](const Value& whole) {
                         const Value bits = placed(combine(builder_, op, extract(whole, op, 0)), op, 0);
                         return per_word() == 1
                                    ? bits
                                    : builder_.apply(Or, {builder_.apply(And, {whole, others(op, 0)}), bits});
                       }),
                   op, 0);
  }

  Builder builder_;
  std::unordered_set<Value> updated_;
  Value pool_;
  /// Of the buffer of the current access: its old type, and the byte at which it starts.
  ElementType element_ = U32;
  int64_t start_ = 0;
};

}  // namespace

Function pack_words(const Function& kernel) { return WordPacker(kernel).run(kernel); }

}  // namespace intarsia::kernel
