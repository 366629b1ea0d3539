#include "kernel/builder.h"

#include "kernel/tile/ops.h"

namespace intarsia::kernel {
namespace {

Op access_at(const ir::OpDef& def, const Place& place) {
  return {&def, place.access, {}, place.lanes, {indexed(place.buffer, place.subscripts, place.lanes)}};
}

Op with_mask(Op op, const Value& mask) {
  if (mask) op.operands.push_back({mask});
  return op;
}

}  // namespace

Value Builder::buffer(Memory memory, Type type, const std::optional<Layout>& layout) {
  Layout chosen = layout.value_or(Layout::row_major(type.shape.size()));
  return add({.def = &kBuffer, .variant = memory, .type = std::move(type), .payload = std::move(chosen)});
}

void Builder::loop(Loop kind, const std::string& name, const Expr& extent,
                   const std::function<void(const Expr&)>& body) {
  if (extent == 1) body(0);
  if (extent == 1 || extent.range().high <= 0) return;
  const Variable counter = fresh_variable(name, extent);
  add({.def = &kFor, .variant = kind, .axes = {counter}, .regions = {region([&] { body(counter); })}});
}

void Builder::spread(const Variables& axes, const Body& body) {
  add({.def = &kSpread, .axes = axes, .payload = std::string(), .regions = {region(body)}});
}

void Builder::when(const Predicate& predicate, const Body& then, const Body& otherwise) {
  const Body other = otherwise ? otherwise : [] {};
  if (predicate.always()) {
    then();
  } else if (predicate.never()) {
    other();
  } else {
    branch(test(predicate), then, other);
  }
}

void Builder::branch(const Value& condition, const Body& then, const Body& otherwise) {
  add({.def = &kIf,
       .operands = {{condition}},
       .regions = {region(then), otherwise ? region(otherwise) : Block{}}});
}

void Builder::loop_while(const Value& flag, const Body& body) {
  add({.def = &kWhile, .operands = {indexed(flag, Exprs(flag->rank()))}, .regions = {region(body)}});
}

Value Builder::test(const Predicate& predicate, const Variables& lanes) {
  return add(
      {.def = &kTest, .type = {ElementType::Bool, extents(lanes)}, .axes = lanes, .payload = predicate});
}

Value Builder::mask(const Predicate& predicate, const Variables& lanes) {
  return predicate.always() ? nullptr : test(predicate, lanes);
}

Variable Builder::let(const std::string& name, const Expr& extent, const Expr& value) {
  return add({.def = &kLet, .axes = {fresh_variable(name, extent)}, .payload = value})->axes[0];
}

Variable Builder::resumed() {
  return add({.def = &kResumed, .axes = {fresh_variable("resumed", 2)}})->axes[0];
}

Variable Builder::bind(const Value& value, const Expr& extent, std::string fault, const Value& mask) {
  Variable variable = fresh_variable("at", extent);
  add(with_mask({.def = &kBind, .axes = {variable}, .operands = {{value}}, .payload = std::move(fault)},
                mask));
  return variable;
}

Value Builder::apply(Scalar function, const Values& operands, std::optional<ElementType> result) {
  Op op{&kApply, function};
  for (const Value& operand : operands) {
    if (operand->rank() > 0) op.type.shape = operand->shape();
  }
  for (const Value& operand : operands) op.operands.push_back({broadcast(operand, op.shape())});
  op.type.element = result_type(function, operand_elements(op), result);
  return add(std::move(op));
}

Value Builder::dot(Dot kind, const Value& a, const Value& b, const Value& sum) {
  return add({&kDot, kind, sum->type, {}, {{a}, {b}, {sum}}});
}

Value Builder::split(const Value& words, ElementType part) {
  const int64_t parts = byte_size(words->element(), lane_count(words->type)) / byte_size(part);
  return add({.def = &kSplit, .type = {part, {parts}}, .operands = {{words}}});
}

Value Builder::load(const Place& place, const Value& mask) {
  Op op = access_at(kLoad, place);
  op.type = {place.buffer->element(), extents(place.lanes)};
  return add(with_mask(std::move(op), mask));
}

void Builder::store(const Place& place, const Value& value, const Value& mask) {
  Op op = access_at(kStore, place);
  op.operands.push_back({value});
  add(with_mask(std::move(op), mask));
}

Value Builder::atomic(Scalar function, const Place& place, const Value& value, const Value& mask) {
  return add(with_mask(
      {&kAtomic, function, value->type, {}, {indexed(place.buffer, place.subscripts), {value}}}, mask));
}

Value Builder::cast(const Value& value, ElementType type) {
  return value->element() == type ? value : apply(Scalar::Cast, {value}, type);
}

Value Builder::both(const Value& a, const Value& b) {
  // Not And, since `b` may be unspecified where `a` fails.
  return a && b ? apply(Scalar::Select, {a, b, a}) : a ? a : b;
}

Value Builder::lane(const Value& value, int64_t position) {
  if (value->rank() == 0) return value;
  if (value->is(kBroadcast)) return value->operand(0);
  return add({.def = &kShuffle,
              .type = {value->element(), {}},
              .operands = {{value}, {value}},
              .payload = std::vector{position}});
}

void Builder::prefetch(const Value& buffer, const Expr& offset) {
  add({.def = &kPrefetch, .operands = {{buffer}}, .payload = offset});
}

Value Builder::broadcast(const Value& value, const Exprs& lanes) {
  if (value->shape() == lanes) return value;
  return add({.def = &kBroadcast, .type = {value->element(), lanes}, .operands = {{value}}});
}

Value Builder::shuffle(const Value& a, const Value& b, std::vector<int64_t> picks) {
  Type type{a->element(), {std::ssize(picks)}};
  return add(
      {.def = &kShuffle, .type = std::move(type), .operands = {{a}, {b}}, .payload = std::move(picks)});
}

}  // namespace intarsia::kernel
