#include "ir/clean.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/rewriter.h"

namespace intarsia::ir {
namespace {

/// Returns whether the block has a live op.
bool mark_live(const Block& block, std::unordered_set<Value>& live) {
  bool any = false;
  for (const Value& op : std::views::reverse(block)) {
    bool is_live = op->def->has_effect || live.contains(op);
    for (const Block& region : op->regions) is_live |= mark_live(region, live);
    if (!is_live) continue;
    any = true;
    live.insert(op);
    for (const Operand& operand : op->operands) live.insert(operand.value);
  }
  return any;
}

/// Larger constants are weights, which are equal only by being the same.
constexpr size_t kLargestComparedConstant = 256;

std::string_view compared_bytes(const Tensor& tensor) {
  if (tensor.bytes().size() > kLargestComparedConstant) return {};
  return {static_cast<const char*>(tensor.data().get()), tensor.bytes().size()};
}

bool same_payload(const Payload& a, const Payload& b) {
  return std::visit(
      [&]<class T>(const T& x) {
        const T& y = std::get<T>(b);
        if constexpr (std::is_same_v<T, Tensor>) {
          return x.data() == y.data() ||
                 (!compared_bytes(x).empty() && compared_bytes(x) == compared_bytes(y));
        } else {
          return x == y;
        }
      },
      a);
}

bool same_op(const Op& a, const Op& b) {
  return a.is(*b.def, b.variant) && a.type == b.type && a.axes == b.axes &&
         same_payload(a.payload, b.payload) &&
         std::ranges::equal(a.operands, b.operands, [](const Operand& x, const Operand& y) {
           return x.value == y.value && x.map == y.map;
         });
}

size_t hash_op(const Op& op) {
  size_t hash = std::hash<const OpDef*>()(op.def) + op.variant.as<size_t>();
  const auto add = [&](size_t value) { hash = hash * 31 + value; };
  for (const Operand& operand : op.operands) {
    add(std::hash<Value>()(operand.value));
    if (!operand.map) continue;
    for (const Expr& e : operand.map->results) add(e.hash());
  }
  if (const auto* tensor = std::get_if<Tensor>(&op.payload)) {
    const std::string_view bytes = compared_bytes(*tensor);
    add(bytes.empty() ? std::hash<void*>()(tensor->data().get()) : std::hash<std::string_view>()(bytes));
  }
  if (const auto* e = std::get_if<Expr>(&op.payload)) add(e->hash());
  if (const auto* predicate = std::get_if<Predicate>(&op.payload)) {
    for (const Expr& condition : predicate->conditions()) add(condition.hash());
  }
  return hash;
}

Function inherit_origins(const Function& function, const ValueMap<Values>& replaced) {
  Builder builder(function);
  return rewrite(function, builder, [&](Rewriter& rewriter, const Value& old) {
    if (!replaced.contains(old)) return rewriter.copy(old);
    Op op = rewriter.translate(*old);
    for (const Value& other : replaced.at(old)) ir::inherit_origins(op, *other);
    return builder.add(std::move(op));
  });
}

}  // namespace

Function eliminate_dead_code(const Function& function) {
  std::unordered_set<Value> live;
  mark_live(function.body, live);
  size_t ops = 0;
  for_each_op(function.body, [&](const Value&) { ++ops; });
  if (ops == live.size()) return function;
  Builder builder(function);
  return rewrite(function, builder, [&](Rewriter& rewriter, const Value& op) {
    return live.contains(op) ? rewriter.copy(op) : nullptr;
  });
}

Function eliminate_common_ops(const Function& function) {
  Builder builder(function);
  std::vector<std::unordered_multimap<size_t, Value>> scopes(1);
  ValueMap<Values> replaced;
  const Function merged = rewrite(function, builder, [&](Rewriter& rewriter, const Value& old) {
    Op op = rewriter.translate(*old);
    for (const Block& region : old->regions) {
      scopes.emplace_back();
      op.regions.push_back(builder.region([&] { rewriter.rewrite(region); }));
      scopes.pop_back();
    }
    const OpDef& def = *op.def;
    if (def.has_effect || def.regions > 0 || (def.reads_state && def.reads_state(op))) {
      return builder.add(std::move(op));
    }
    const size_t hash = hash_op(op);
    for (const auto& scope : scopes) {
      for (auto [entry, end] = scope.equal_range(hash); entry != end; ++entry) {
        if (!same_op(*entry->second, op)) continue;
        if (!op.operands.empty() && op.origins != entry->second->origins)
          replaced[entry->second].push_back(old);
        return entry->second;
      }
    }
    return scopes.back().emplace(hash, builder.add(std::move(op)))->second;
  });
  return replaced.empty() ? merged : inherit_origins(merged, replaced);
}

}  // namespace intarsia::ir
