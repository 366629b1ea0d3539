#include "kernel/passes/expand_atomics.h"

#include "ir/rewriter.h"
#include "kernel/tile/ops.h"

namespace intarsia::kernel {
Value update_by_swapping(Builder& builder, const Place& place, const Value& mask,
                         const std::function<Value(const Value&)>& change) {
  const ElementType type = place.buffer->element();
  const auto bits = [&](const Value& value) {
    return is_float(type) ? builder.apply(Scalar::Bitcast, {value},
                                          find_element_type(ElementKind::Unsigned, info(type).bits))
                          : value;
  };
  const Place guess{builder.top_buffer(Memory::Local, {type, {1}}), {0}};
  const Place goes_on{builder.top_buffer(Memory::Local, {ElementType::Bool, {1}}), {0}};
  builder.store(guess, builder.scalar(type, 0));
  builder.store(goes_on, mask ? mask : builder.test({}));
  builder.loop_while(goes_on.buffer, [&] {
    const Value expected = builder.load(guess);
    const Value seen =
        builder.add({&kSwapIf,
                     {},
                     {type, {}},
                     {},
                     {indexed(place.buffer, place.subscripts), {expected}, {change(expected)}}});
    builder.store(guess, seen);
    builder.store(goes_on,
                  builder.apply(Scalar::Xor, {builder.apply(Scalar::Equal, {bits(seen), bits(expected)}),
                                              builder.test({})}));
  });
  return builder.load(guess);
}

Value combine(Builder& builder, const Op& atomic, const Value& old) {
  const ElementType wide = arithmetic_type(atomic.element());
  return builder.cast(builder.apply(atomic.variant.as<Scalar>(),
                                    {builder.cast(old, wide), builder.cast(atomic.operand(1), wide)}),
                      atomic.element());
}

Function expand_atomics(const Function& kernel, bool (*is_native)(Scalar function, ElementType type)) {
  Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    if (!old->is(kAtomic)) return rewriter.copy(old);
    const Op op = rewriter.translate(*old);
    const Place place{op.operand(0), op.map(0).results};
    if (op.operand(0)->variant == Memory::Local || op.operand(0)->variant == Memory::Scratch) {
      Value before = builder.load(place, mask_of(op));
      builder.store(place, combine(builder, op, before), mask_of(op));
      return before;
    }
    if (is_native(op.variant.as<Scalar>(), op.element())) return builder.add(op);
    return update_by_swapping(builder, place, mask_of(op),
                              [&](const Value& before) { return combine(builder, op, before); });
  });
}

}  // namespace intarsia::kernel
