#include "kernel/tile/builder.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "index/invert.h"
#include "index/text.h"
#include "index/walk.h"
#include "ir/rewriter.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "kernel/tile/find_reduction.h"

namespace intarsia::kernel {
namespace {

constexpr int64_t kMostThreads = 1024;
constexpr int64_t kMostElements = 1 << 22;
/// Longer loops stay serial, whatever their hint says.
constexpr int64_t kMostLanes = 64;
constexpr int64_t kMostUnrolled = 1024;

ElementType unsigned_like(ElementType type) {
  return *find_element_type(ElementKind::Unsigned, info(type).bits);
}

/// Checks that a layout gives each element a place of its own, and flattens it.
Arrangement flatten(const IndexMap& layout) {
  Variables used;
  for (const Expr& result : layout.results) collect_variables(result, used);
  const auto is_axis = [&](const Variable& variable) {
    return std::ranges::contains(layout.domain, variable);
  };
  check<InvalidInput>(std::ranges::all_of(used, is_axis), "a layout may depend only on the subscripts");

  std::set<std::vector<int64_t>> places;
  std::vector<int64_t> shape(layout.results.size());
  walk(layout, [&](const index::Run& run) {
    for (int64_t step = 0; step < run.length; ++step) {
      std::vector<int64_t> place;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        check<InvalidInput>(place.emplace_back(run.at(axis, step)) >= 0,
                            "the layout gives a negative position");
        shape[axis] = std::max(shape[axis], place.back() + 1);
      }
      check<InvalidInput>(places.insert(place).second, "the layout puts two elements at [{}]", join(place));
    }
  });
  const Exprs extents(shape.begin(), shape.end());
  check<InvalidInput>(constant_value(product(extents)) <= kMostElements,
                      "the layout takes more than {} elements", kMostElements);
  return {{product(extents)}, {layout.domain, {linearize(layout.results, extents)}, {}}};
}

/// Parameters start as outputs, and those that stay unwritten become inputs.
Function mark_inputs(const Function& kernel) {
  std::unordered_set<Value> written;
  ir::for_each_op(kernel.body, [&](const Value& op) {
    if (is_update(*op)) written.insert(op->operand(0));
  });
  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& old) {
    if (!old->is(kBuffer, Memory::Output) || written.contains(old)) return rewriter.copy(old);
    Op op = *old;
    op.variant = Memory::Input;
    return builder.add(std::move(op));
  });
}

Block make_serial(Block block) {
  for (Value& old : block) {
    if (old->regions.empty()) continue;
    Op op = *old;
    std::ranges::transform(op.regions, op.regions.begin(), make_serial);
    for (; op.is(kSpread); op.axes.pop_back()) {
      const Op loop{&kFor, Loop::Serial, {}, {op.axes.back()}, {}, {}, op.regions, op.origins};
      op.regions[0] = {std::make_shared<const Op>(loop)};
      if (op.axes.size() == 1) break;
    }
    old = op.is(kSpread) ? op.regions[0][0] : std::make_shared<const Op>(std::move(op));
  }
  return block;
}

/// Joins a spread loop with those that are all of its body. Any others inside it become serial.
void flatten_nest(Op& spread) {
  Block& body = spread.regions[0];
  const auto is_pure = [](const Value& op) {
    return !op->def->has_effect && op->regions.empty() && !op->is(kLoad);
  };
  const auto is_outer = [&](const Variable& axis) { return depends_on(extents(body.back()->axes), axis); };
  while (!body.empty() && body.back()->is(kSpread) && std::all_of(body.begin(), body.end() - 1, is_pure) &&
         std::ranges::none_of(spread.axes, is_outer)) {
    const Value inner = body.back();
    body.pop_back();
    body.append_range(inner->regions[0]);
    spread.axes.append_range(inner->axes);
  }
  body = make_serial(body);
}

void check_sizes(const Function& kernel) {
  ir::for_each_op(kernel.body, [&](const Value& op) {
    for (const Variable& used : free_variables(*op)) {
      if (!used.name().starts_with(kSizePrefix) || used.extent() != kLargestTileSize + 1 ||
          std::ranges::contains(kernel.sizes, used, &ir::Size::symbol))
        continue;
      at_line_of(*op, [&] {
        fail<InvalidInput>("the size {} is not an extent of any input",
                           used.name().substr(kSizePrefix.size()));
      });
    }
  });
}

}  // namespace

Variable tile_size(std::string_view name) {
  std::string spelled(kSizePrefix);
  for (const unsigned char letter : name)
    spelled += std::isalnum(letter) && letter < 128 ? std::string(1, letter) : fmt::format("_{:02x}", letter);
  return {spelled, kLargestTileSize + 1};
}

TileBuilder::TileBuilder(const std::vector<Parameter>& parameters, const Exprs& grid, int64_t threads)
    : thread_(fresh_variable("thread", threads)), block_indices_(grid.size()), grid_rank_(grid.size()) {
  check<InvalidInput>(threads >= 1 && threads <= kMostThreads, "a block has 1 to {} threads, not {}",
                      kMostThreads, threads);
  Variables sizes;
  for (const auto& [name, type, is_number] : parameters) {
    parameters_.push_back(declare({.def = &kBuffer,
                                   .variant = is_number ? Memory::Number : Memory::Output,
                                   .type = type,
                                   .payload = Layout::row_major(type.shape.size())}));
    for (const Expr& extent : type.shape) collect_variables(extent, sizes);
  }
  for (const Expr& extent : grid) collect_variables(extent, sizes);
  for (const Variable& size : sizes) function().sizes.push_back({size});
  declare({.def = &kThread, .axes = {thread_}});
  for (size_t axis = grid.size(); axis-- > 0;) {
    const Variable counter = fresh_variable(fmt::format("block{}", axis), max(grid[axis], 0));
    open({.def = &kFor, .variant = Loop::Parallel, .axes = {counter}});
    block_indices_[axis] = counter;
  }
}

Expr TileBuilder::thread_index() {
  knows_threads_ = true;
  return thread_;
}

Value TileBuilder::declare(Op op) {
  return at_top([&] { add(std::move(op)); });
}

Tile TileBuilder::allocate(Memory memory, const Type& type) {
  const auto is_fit = [](const Expr& extent) { return extent.as_constant().value_or(0) > 0; };
  check<InvalidInput>(std::ranges::all_of(type.shape, is_fit),
                      "a buffer's extents must be positive constants, not {}", to_string(type));
  check<InvalidInput>(constant_value(product(type.shape)) <= kMostElements, "{} has more than {} elements",
                      to_string(type), kMostElements);
  return Tile::whole(declare(
      {.def = &kBuffer, .variant = memory, .type = type, .payload = Layout::row_major(type.shape.size())}));
}

void TileBuilder::arrange(const Tile& tile, const IndexMap& layout) {
  check<InvalidInput>(!is_argument(*tile.buffer) && tile.map == Tile::whole(tile.buffer).map,
                      "only a whole buffer of the kernel's own takes a layout");
  check<InvalidInput>(extents(layout.domain) == tile.shape(), "a layout of [{}] does not fit {}",
                      join(extents(layout.domain)), to_string(tile.buffer->type));
  const Arrangement flat = flatten(layout);
  if (tile.buffer->variant != Memory::Fragment) arrangements_[tile.buffer] = flat;
}

void TileBuilder::swizzle(const Tile& tile) {
  if (tile.buffer->variant == Memory::Shared && tile.buffer->rank() > 1)
    declare({.def = &kSwizzle, .operands = {{tile.buffer}}});
}

void TileBuilder::partition(const Tile& tile, const IndexMap& owner) {
  Exprs shape = extents(owner.domain);
  check<InvalidInput>(tile.buffer->variant == Memory::Fragment && owner.results.size() == 2,
                      "only a fragment takes a thread and a register for each element");
  const auto found = Partition::fit(constant_values(shape), owner);
  shape.pop_back();
  check<InvalidInput>(shape == tile.buffer->shape(), "a layout of [{}] does not fit {}", join(shape),
                      to_string(tile.buffer->type));
  if (!found || threads() % found->thread_count() != 0) return;
  Partition whole = *found;
  if (whole.thread_count() < threads())
    whole.threads.insert(whole.threads.begin(), {Partition::kReplica, threads() / whole.thread_count()});
  declare({.def = &kPartition, .operands = {{tile.buffer}}, .payload = whole.to_string()});
}

void TileBuilder::raster(int64_t rows) {
  if (rows > 1) declare({.def = &kRaster, .payload = Expr(rows)});
}

void TileBuilder::open(Op op) {
  op.origins = origins();
  open_.push_back({std::move(op), std::exchange(function().body, {})});
}

Expr TileBuilder::open_loop(Loop kind, const Expr& extent) {
  const int64_t count = extent.as_constant().value_or(0);
  const bool is_kept = count > 0 && count <= (kind == Loop::Vectorized ? kMostLanes : kMostUnrolled);
  open({.def = &kFor,
        .variant = is_kept ? kind : Loop::Serial,
        .axes = {fresh_variable(kind == Loop::Vectorized ? "lane" : "k", max(extent, 0))}});
  return open_.back().op.axes[0];
}

Expr TileBuilder::open_pipeline(const Expr& extent, int64_t stages) {
  if (is_in_spread()) return open_loop(Loop::Serial, extent);
  open({.def = &kPipeline,
        .axes = {fresh_variable("step", max(extent, 0))},
        .payload = Expr(std::max<int64_t>(stages, 1))});
  return open_.back().op.axes[0];
}

Exprs TileBuilder::open_spread(const Exprs& extents) {
  Variables axes;
  for (const Expr& extent : extents)
    axes.push_back(fresh_variable(std::string(1, "ijlm"[axes.size() % 4]), max(extent, 0)));
  open({.def = &kSpread, .axes = axes, .payload = std::string()});
  return index::to_exprs(axes);
}

void TileBuilder::open_if(const Term& condition) {
  const Term holds = convert(*this, condition, ElementType::Bool);
  open({.def = &kIf, .operands = {{to_value(*this, holds, ElementType::Bool)}}});
}

void TileBuilder::open_else() { open_.back().op.regions.push_back(std::exchange(function().body, {})); }

void TileBuilder::open_while(const Tile& flag) {
  open({.def = &kWhile, .operands = {indexed(flag.buffer, Exprs(flag.buffer->rank()))}});
}

void TileBuilder::close() {
  auto [op, before] = std::move(open_.back());
  open_.pop_back();
  op.regions.push_back(std::exchange(function().body, std::move(before)));
  op.regions.resize(op.def->regions);
  if (op.is(kSpread) && !is_in_spread()) {
    flatten_nest(op);
    left_by_spread_.merge(std::exchange(written_in_spread_, {}));
    carried_.clear();
  }
  add(std::move(op));
}

bool TileBuilder::is_in_spread() const {
  return std::ranges::any_of(open_, [](const Region& region) { return region.op.is(kSpread); });
}

void TileBuilder::for_each_point(const Exprs& shape, const std::function<void(const Exprs&)>& body,
                                 bool is_private) {
  const size_t depth = open_.size();
  Exprs point;
  if (is_private || is_in_spread()) {
    for (const Expr& extent : shape)
      point.push_back(open_loop(point.size() + 1 == shape.size() ? Loop::Vectorized : Loop::Serial, extent));
  } else {
    point = open_spread(shape);
  }
  body(point);
  while (open_.size() > depth) close();
}

IndexMap TileBuilder::locate(const Tile& tile, const Exprs& point) const {
  IndexMap place = tile.at(point);
  // What an enclosing branch has tested need not be tested again.
  for (const Region& region : open_) {
    if (!region.op.is(kIf) || !region.op.regions.empty() || !region.op.operand(0)->is(kTest)) continue;
    const Exprs& known = region.op.operand(0)->get<Predicate>().conditions();
    place.defined =
        place.defined.filter([&](const Expr& condition) { return !std::ranges::contains(known, condition); });
  }
  return place;
}

void TileBuilder::note_write(const Value& buffer) {
  left_by_spread_.erase(buffer);
  if (buffer->variant != Memory::Local || !is_in_spread()) return;
  written_in_spread_.insert(buffer);
  check<InvalidInput>(knows_threads_ || !carried_.contains(buffer),
                      "each thread has its own copy of this variable, so it cannot carry a value from one "
                      "iteration of a parallel loop to the next; use a reducer, or a serial loop");
}

Term TileBuilder::read(const Tile& tile, const Exprs& point) {
  check<InvalidInput>(knows_threads_ || !left_by_spread_.contains(tile.buffer),
                      "each thread has its own copy of this variable, so it does not keep what a parallel "
                      "loop assigned; use a reducer, or a shared buffer");
  if (is_in_spread() && !written_in_spread_.contains(tile.buffer)) carried_.insert(tile.buffer);
  const IndexMap place = locate(tile, point);
  const Value inside = mask(place.defined);
  const ElementType stored = tile.buffer->element();
  const auto fetch = [&](const Expr& last) {
    Exprs subscripts = place.results;
    if (!subscripts.empty()) subscripts.back() = last;
    const Value value = load({tile.buffer, subscripts}, inside);
    return inside ? apply(Scalar::Select, {inside, value, scalar(stored, 0)}) : value;
  };
  const Expr last = place.results.empty() ? 0 : place.results.back();
  const int64_t bits = info(tile.element).bits;
  const int64_t stored_bits = info(stored).bits;
  if (bits == stored_bits) {
    const Term value = reinterpret(*this, fetch(last), tile.element);
    reads_.emplace(std::get<Value>(value), indexed(tile.buffer, place.results));
    return value;
  }
  const auto word = [&](const Expr& position) {
    return reinterpret(*this, fetch(position), unsigned_like(stored));
  };
  Term joined =
      bits < stored_bits
          ? compute(*this, "shr", {word(last / (stored_bits / bits)), last % (stored_bits / bits) * bits})
          : Expr(0);
  for (int64_t part = 0; part < bits / stored_bits; ++part) {
    const Term wide = convert(*this, word(last * (bits / stored_bits) + part), unsigned_like(tile.element));
    joined = compute(*this, "or", {joined, compute(*this, "shl", {wide, Expr(part * stored_bits)})});
  }
  return reinterpret(*this, convert(*this, joined, unsigned_like(tile.element)), tile.element);
}

void TileBuilder::write(const Tile& tile, const Exprs& point, const Term& term) {
  check<InvalidInput>(!is_read_only(*tile.buffer),
                      "a number that is passed to the kernel cannot be assigned");
  note_write(tile.buffer);
  if (write_as_reduction(tile, point, term)) return;
  const ElementType stored = tile.buffer->element();
  const int64_t parts = byte_size(tile.element) / byte_size(stored);
  check<Unsupported>(parts > 0, "a view of {} as {} can be read, but not written", info(stored).name,
                     info(tile.element).name);
  IndexMap place = locate(tile, point);
  const Value inside = mask(place.defined);
  const Value value = to_value(*this, term, tile.element);
  if (parts == 1)
    return store({tile.buffer, place.results}, std::get<Value>(reinterpret(*this, value, stored)), inside);
  const Expr first = place.results.back() * parts;
  for (int64_t part = 0; part < parts; ++part) {
    const Term bits =
        compute(*this, "shr",
                {reinterpret(*this, value, unsigned_like(tile.element)), Expr(part * info(stored).bits)});
    place.results.back() = first + part;
    store({tile.buffer, place.results},
          std::get<Value>(reinterpret(*this, convert(*this, bits, unsigned_like(stored)), stored)), inside);
  }
}

bool TileBuilder::write_as_reduction(const Tile& tile, const Exprs& point, const Term& term) {
  Variables axes;
  for (const Region& region : open_) {
    if (region.op.is(kSpread)) axes.append_range(region.op.axes);
  }
  const auto* value = std::get_if<Value>(&term);
  if (axes.empty() || !value || !(*value)->is(kApply) || tile.buffer->variant == Memory::Local) return false;
  const IndexMap place = tile.at(point);
  const Exprs& subscripts = place.results;
  if (tells_apart(subscripts, axes) || tells_apart(Exprs{offset_of(indexed(tile.buffer, subscripts))}, axes))
    return false;

  const auto [uses_old, function, contribution] = find_contribution(*this, *value, [&](const Value& each) {
    const auto read = reads_.find(each);
    return read != reads_.end() && read->second.value == tile.buffer &&
           read->second.map->results == subscripts;
  });
  if (function) accumulate(*function, tile, point, contribution);
  // A branch or a bounds test may leave one iteration for each element, and a loaded subscript may differ in
  // all.
  const auto is_ignored = [&](const Variable& axis) {
    return axis.extent() != 1 && !depends_on(subscripts, axis) &&
           !depends_on(place.defined.conditions(), axis);
  };
  const auto is_loaded = [&](const Value& op) {
    return op->is(kBind) && depends_on(subscripts, op->axes[0]);
  };
  const auto may_tell_apart = [&](const Region& region) {
    return region.op.is(kIf) || std::ranges::any_of(region.before, is_loaded);
  };
  const bool is_unsure =
      std::ranges::any_of(open_, may_tell_apart) || std::ranges::any_of(this->function().body, is_loaded);
  check<InvalidInput>(function || !uses_old || is_unsure || std::ranges::none_of(axes, is_ignored),
                      "several iterations of the parallel loop update this element, which they can only do "
                      "as `x += ...` or the like with *, min, max, &, | or ^");
  return function.has_value();
}

Value TileBuilder::update(const ir::OpDef& kind, ir::Variant variant, const Tile& tile, const Exprs& point,
                          const Term& term) {
  check<Unsupported>(tile.element == tile.buffer->element(),
                     "a view of another type cannot be updated atomically");
  const IndexMap place = locate(tile, point);
  const ElementType wide = tile.element == ElementType::Bool ? tile.element : arithmetic_type(tile.element);
  result_type(variant.as<Scalar>(), std::array{wide, wide});
  Op op{&kind,
        variant,
        {tile.element, {}},
        {},
        {indexed(tile.buffer, place.results), {to_value(*this, term, tile.element)}}};
  const Value inside = mask(place.defined);
  if (inside) op.operands.push_back({inside});
  const Value previous = add(std::move(op));
  return inside && kind.has_result ? apply(Scalar::Select, {inside, previous, scalar(tile.element, 0)})
                                   : previous;
}

void TileBuilder::accumulate(Scalar function, const Tile& tile, const Exprs& point, const Term& term) {
  update(is_in_spread() ? kAccumulate : kAtomic, function, tile, point, term);
}

Term TileBuilder::exchange(Scalar function, const Tile& tile, const Exprs& point, const Term& term) {
  return update(kAtomic, function, tile, point, term);
}

void TileBuilder::barrier() {
  check<InvalidInput>(!is_in_spread(), "threads cannot be synchronised inside a parallel loop");
  add({.def = &kBarrier});
}

Function TileBuilder::build() {
  check(open_.size() == grid_rank_, "a region is still open");
  while (!open_.empty()) close();
  Function kernel = finish();
  check_sizes(kernel);
  std::erase_if(kernel.body,
                [&](const Value& op) { return op->is(kSwizzle) && arrangements_.contains(op->operand(0)); });

  try {
    ir::verify(kernel, dialect());
  } catch (const InternalError& error) {
    fail<InvalidInput>("a value is used outside the kernel, loop or branch that defines it: {}",
                       error.what());
  }
  return mark_inputs(rearrange(kernel, arrangements_));
}

}  // namespace intarsia::kernel
