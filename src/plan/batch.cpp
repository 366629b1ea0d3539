#include "plan/batch.h"

#include <algorithm>
#include <ranges>

#include "support/arithmetic.h"

namespace intarsia::plan {
namespace {

/// Writing out sizes that are defined by one another can double their weight at each step.
constexpr int64_t kMostWeight = 256;

/// A constant as `outer` runs of `parts` equal lengths of bytes.
struct Parts {
  Parts(const Tensor& tensor, int axis, int64_t parts)
      : outer(std::ranges::fold_left(std::span(tensor.shape()).first(axis), 1L, std::multiplies())),
        length(floor_div(std::ssize(tensor.bytes()), outer * parts)),
        count(parts),
        bytes(tensor.bytes()) {}

  std::span<std::byte> at(int64_t run, int64_t first, int64_t parts) const {
    return bytes.subspan((run * count + first) * length, parts * length);
  }

  bool are_equal() const {
    return std::ranges::all_of(std::views::iota(0L, outer), [&](int64_t run) {
      return std::ranges::equal(at(run, 0, count - 1), at(run, 1, count - 1));
    });
  }

  int64_t outer, length, count;
  std::span<std::byte> bytes;
};

class Prover {
 public:
  /// `symbols` are free sizes that are taken to be the batch. There are none if it is fixed.
  Prover(const Function& graph, const Expr& size, Variables symbols)
      : graph_(graph), symbols_(std::move(symbols)), row_("row", size), batch_{size, {}, {}} {}

  std::optional<Batch> run() && {
    if (!unify_sizes()) return std::nullopt;
    std::vector<Role> pending;
    for (const Value& output : graph_.find(graph::kOutput)) {
      const Value& result = output->operand(0);
      if (result->rank() == 0 || unify_(result->shape()[0]) != batch_.size) return std::nullopt;
      pending.push_back({result, 0});
    }
    while (!pending.empty()) {
      const Role role = pending.back();
      pending.pop_back();
      if (batch_.uses.contains(role)) continue;
      std::optional<Batch::Use> use = prove(role);
      if (!use) return std::nullopt;
      pending.append_range(use->operands);
      batch_.uses.emplace(role, std::move(*use));
    }
    return list_inputs() ? std::optional(std::move(batch_)) : std::nullopt;
  }

 private:
  bool unify_sizes() {
    for (const Variable& symbol : symbols_) unify_.set(symbol, batch_.size);
    for (const ir::Size& size : graph_.sizes) {
      if (!size.value) continue;
      const Expr value = unify_(*size.value);
      if (value.weight() > kMostWeight) return false;
      if (varies(value) || value != *size.value) unify_.set(size.symbol, value);
    }
    return true;
  }

  /// Whether it may differ between rows, or between batches of different sizes.
  bool varies(const Expr& e) const {
    return depends_on(e, row_) || (!symbols_.empty() && depends_on(e, symbols_[0]));
  }
  bool any_varies(const Exprs& all) const {
    return std::ranges::any_of(all, [&](const Expr& e) { return varies(e); });
  }

  /// How much of an axis each row has, if they all have as much.
  std::optional<Expr> share_of(const Expr& extent) const {
    const Expr whole = unify_(extent);
    const Expr share = symbols_.empty() ? whole / batch_.size : factor_out(whole, symbols_[0].atom()).slope;
    return share * batch_.size == whole && !varies(share) ? std::optional(share) : std::nullopt;
  }

  std::optional<Batch::Use> prove(const Role& role) const {
    const Op& op = *role.tensor;
    Batch::Use use{unify_(op.shape()), {}};
    if (role.axis) {
      const std::optional<Expr> share = share_of(op.shape()[*role.axis]);
      if (!share) return std::nullopt;
      use.row_shape[*role.axis] = *share;
    }
    if (any_varies(use.row_shape)) return std::nullopt;
    if (role.axis && op.is(graph::kInput) && (*role.axis != 0 || use.row_shape[0] != 1)) return std::nullopt;
    if (role.axis && op.is(ir::kConstant) &&
        !(symbols_.empty() && Parts(op.get<Tensor>(), *role.axis, constant_value(batch_.size)).are_equal()))
      return std::nullopt;

    index::Substitution at_row = unify_;
    for (int i = 0; i < std::ssize(op.axes); ++i) {
      const Variable within(op.axes[i].name(),
                            i < op.rank() ? use.row_shape[i] : unify_(op.axes[i].extent()));
      if (varies(within.extent())) return std::nullopt;
      at_row.set(op.axes[i], i == role.axis ? row_ * within.extent() + within : Expr(within));
    }
    if (op.is(ir::kIndex) && varies(at_row(op.get<Expr>()))) return std::nullopt;
    for (const ir::Operand& operand : op.operands) {
      const std::optional<Role> read = role_of(operand, at_row);
      if (!read) return std::nullopt;
      use.operands.push_back(*read);
    }
    return use;
  }

  /// A row must read its own part of an operand, or the same elements as every other row.
  std::optional<Role> role_of(const ir::Operand& operand, const index::Substitution& at_row) const {
    if (!operand.map || any_varies(at_row(operand.map->defined.conditions()))) return std::nullopt;
    Role role{operand.value, std::nullopt};
    for (int axis = 0; axis < operand.value->rank(); ++axis) {
      const Expr subscript = at_row(operand.map->results[axis]);
      if (!varies(subscript)) continue;
      const std::optional<Expr> share = share_of(operand.value->shape()[axis]);
      if (role.axis || !share) return std::nullopt;
      // A free batch may broadcast. Its subscript is then 0 for a batch of 1, as the row's number is.
      const bool is_own_row = *share == 1 && subscript == row_ * select(batch_.size - 2, 1, 0);
      if (!is_own_row && varies(subscript - row_ * *share)) return std::nullopt;
      role.axis = axis;
    }
    return role;
  }

  bool list_inputs() {
    for (const auto [position, input] : std::views::enumerate(graph_.find(graph::kInput))) {
      // One that nothing reads may still have to agree with the others in size.
      const bool has_rows =
          batch_.uses.contains({input, 0}) || (input->rank() > 0 && varies(unify_(input->shape()[0])));
      if (has_rows && batch_.uses.contains({input, std::nullopt})) return false;
      if (has_rows) batch_.inputs.push_back(static_cast<uint32_t>(position));
    }
    return !batch_.inputs.empty();
  }

  const Function& graph_;
  Variables symbols_;
  Variable row_;
  Batch batch_;
  /// Writes every size that follows from the batch in terms of its first symbol.
  index::Substitution unify_;
};

/// The free sizes from which `size` is computed.
Variables sources_of(const Function& graph, const Expr& size) {
  Variables sources;
  collect_variables(size, sources);
  for (const ir::Size& each : std::views::reverse(graph.sizes)) {
    if (each.value && std::ranges::contains(sources, each.symbol)) collect_variables(*each.value, sources);
  }
  return sources;
}

/// `op`, with its first `rows` along an axis. Its maps stay as they are, since they hold for every row.
Op first_rows(Op op, int axis, int64_t batch, int64_t rows) {
  Expr& extent = op.type.shape[axis];
  extent = extent / batch * rows;
  if (op.is(ir::kConstant)) {
    const Tensor kept(op.element(), constant_values(op.shape()));
    const Parts from(op.get<Tensor>(), axis, batch);
    const Parts to(kept, axis, rows);
    for (int64_t run = 0; run < from.outer; ++run)
      std::ranges::copy(from.at(run, 0, rows), to.at(run, 0, rows).begin());
    op.payload = kept;
  }
  if (op.axes.empty()) return op;
  const Variable narrowed(op.axes[axis].name(), extent);
  const index::Substitution narrow(std::exchange(op.axes[axis], narrowed), narrowed);
  if (op.is(ir::kIndex)) op.payload = narrow(op.get<Expr>());
  for (ir::Operand& operand : op.operands) {
    operand.map = operand.map->substitute(narrow);
    operand.map->domain = op.axes;
  }
  return op;
}

}  // namespace

std::optional<Batch> find_batch(const Function& graph) {
  const Values outputs = graph.find(graph::kOutput);
  if (outputs.empty() || outputs[0]->operand(0)->rank() == 0) return std::nullopt;
  const Expr& size = outputs[0]->operand(0)->shape()[0];
  if (size.is_constant()) return size.constant_term() < 2 ? std::nullopt : Prover(graph, size, {}).run();

  Variables leading;
  for (const Value& input : graph.find(graph::kInput)) {
    if (input->rank() > 0) collect_variables(input->shape()[0], leading);
  }
  if (leading.empty()) return std::nullopt;
  if (auto batch = Prover(graph, leading[0], leading).run()) return batch;
  // The free first axis of some input may be no batch.
  const Variables sources = sources_of(graph, size);
  const bool is_narrower = std::erase_if(leading, [&](const Variable& symbol) {
                             return !std::ranges::contains(sources, symbol);
                           }) > 0;
  return is_narrower && !leading.empty() ? Prover(graph, leading[0], leading).run() : std::nullopt;
}

Function resize_batch(const Function& graph, const Batch& batch, int64_t rows) {
  ir::Builder builder(graph);
  std::map<Role, Value> resized;
  for (const Value& op : graph.body) {
    const auto add = [&](std::optional<int> axis, const std::vector<Role>& operands) {
      Op copy = axis ? first_rows(*op, *axis, constant_value(batch.size), rows) : *op;
      for (size_t i = 0; i < operands.size(); ++i) copy.operands[i].value = resized.at(operands[i]);
      resized[{op, axis}] = builder.add(std::move(copy));
    };
    for (const auto& [role, use] : batch.uses_of(op)) add(role.axis, use.operands);
    if (op->is(graph::kInput) && batch.uses_of(op).empty()) add(std::nullopt, {});
    if (op->is(graph::kOutput)) add(std::nullopt, {{op->operand(0), 0}});
  }
  return builder.finish();
}

}  // namespace intarsia::plan
