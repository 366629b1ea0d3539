#include "plan/fusion.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "index/invert.h"

namespace intarsia::plan {
namespace {

using graph::is_reduction;

/// Bounds the size of a kernel, and so its time to compile and the depth of recursion over its members.
constexpr size_t kMostMembers = 64;

/// Maps that divide their axes double in weight each time that two are composed.
constexpr int kMostTwists = 4;

bool is_twisted(const ir::Operand& operand) {
  return std::ranges::any_of(operand.map->domain, [&](const Variable& axis) {
    return std::ranges::any_of(operand.map->results, [&](const Expr& e) { return !stride(e, axis); });
  });
}

bool is_computed(const Op& op) {
  return !op.is(graph::kInput) && !op.is(graph::kOutput) && !op.is(graph::kConstant) &&
         !op.is(graph::kConcat) && !op.is(graph::kPin, graph::Pin::Operand);
}

/// The axes of `user` in terms of the anchor's, if it can be computed in the anchor's loops. It must read
/// each member just where that is computed; any axes that it has left over must be the reduced ones.
std::optional<Exprs> point_in(const Group& group, const Op& user, bool may_spread) {
  std::vector<std::optional<Expr>> point(user.axes.size());
  for (const auto& [value, map] : user.operands) {
    if (!group.points.contains(value)) continue;
    if (!map->defined.always()) return std::nullopt;
    for (int i = 0; i < value->rank(); ++i) {
      if (value->shape()[i] == 1) continue;
      const size_t axis =
          std::ranges::find(user.axes, map->results[i], [](const Variable& v) { return Expr(v); }) -
          user.axes.begin();
      const Expr& position = group.points.at(value)[i];
      if (axis == point.size() || user.axes[axis].extent() != value->shape()[i]) return std::nullopt;
      if (point[axis].value_or(position) != position ||
          (!point[axis] && std::ranges::contains(point, position))) {
        return std::nullopt;
      }
      point[axis] = position;
    }
  }

  Variables unused;
  std::ranges::copy_if(graph::extra_axes(*group.anchor), std::back_inserter(unused),
                       [&](const Variable& axis) {
                         return may_spread && axis.extent() != 1 && !std::ranges::contains(point, Expr(axis));
                       });
  auto next = unused.begin();
  Exprs result;
  for (const Variable& axis : user.axes) {
    const std::optional<Expr>& known = point[result.size()];
    if (known || axis.extent() == 1) {
      result.push_back(known.value_or(0));
    } else if (next != unused.end() && next->extent() == axis.extent()) {
      result.push_back(*next++);
    } else {
      return std::nullopt;
    }
  }
  if (next != unused.begin() && next != unused.end()) return std::nullopt;
  return result;
}

/// The same for a user that reads the members through one reshape or transpose, which its store then undoes.
std::optional<Exprs> point_through_view(const Group& group, const Op& user) {
  std::optional<Exprs> point;
  for (const auto& [value, map] : user.operands) {
    if (!group.points.contains(value)) continue;
    const auto inverse = invert(*map, value->shape());
    if (!inverse) return std::nullopt;
    const Exprs own = inverse->at(std::span(group.points.at(value)).first(value->rank())).results;
    if (point.value_or(own) != own) return std::nullopt;
    point = own;
  }
  return point;
}

/// Whether `user` has the layout of the members that it reads.
bool keeps_axes(const Group& group, const Op& user) {
  return user.is(graph::kElementwise) && std::ranges::all_of(user.operands, [&](const ir::Operand& operand) {
           return !group.points.contains(operand.value) ||
                  (operand.map->is_identity() && user.shape() == group.root()->shape());
         });
}

/// Whether a reduction at `point` sums over just what the anchor does.
bool reduces_same_axes(const Op& anchor, const Op& user, const Exprs& point) {
  const auto moving = [](std::span<const Expr> exprs) {
    std::set<Expr> set(exprs.begin(), exprs.end());
    set.erase(0);
    return set;
  };
  return user.map(0).defined.always() &&
         moving(std::span(point).subspan(user.rank())) == moving(index::to_exprs(graph::extra_axes(anchor)));
}

class Fuser {
 public:
  Fuser(const Function& graph, bool fuses)
      : graph_(graph),
        fuses_(fuses),
        nominal_(graph),
        users_(graph::find_users(graph)),
        constants_(graph::find_constants(graph)) {
    for (const Value& op : graph.body) positions_.emplace(op, positions_.size());
  }

  std::vector<Group> run() {
    for (const Value& op : graph_.body) {
      if (is_reduction(*op) && !owners_.contains(op)) adopt(with_epilogue(op));
    }
    for (const Value& op : std::views::reverse(graph_.body)) {
      if (!is_computed(*op) || owners_.contains(op)) continue;
      if (const auto owner = host_of(op)) {
        groups_[owners_[op] = *owner].members.push_back(op);
      } else {
        adopt(Group::of(op));
      }
    }
    const auto position = [&](const Value& op) { return positions_.at(op); };
    for (Group& group : groups_) std::ranges::sort(group.members, {}, position);
    std::ranges::sort(groups_, {}, [&](const Group& group) { return position(group.root()); });
    return std::move(groups_);
  }

 private:
  /// A pin says how its operand is written, so the two stay together even without fusion.
  bool may_join(const Op& user) const { return fuses_ || user.is(graph::kPin); }

  void adopt(Group group) {
    for (const Value& member : group.members) owners_[member] = groups_.size();
    groups_.push_back(std::move(group));
  }

  /// The axes of `user` in terms of the anchor's, if it can join the epilogue.
  std::optional<Exprs> place_in_epilogue(const Group& group, const Op& user) const {
    if (!may_join(user)) return std::nullopt;
    const Op& anchor = *group.anchor;
    if (group.pinned_layout() && !keeps_axes(group, user)) return std::nullopt;
    const bool is_row = anchor.is(graph::kReduce) && anchor.map(0).defined.always() &&
                        !reads_again(anchor, anchor.operand(0));
    if (is_row && user.is(graph::kReduce)) {
      auto point = point_in(group, user, true);
      return point && reduces_same_axes(anchor, user, *point) ? point : std::nullopt;
    }
    if (!user.is(graph::kElementwise) && !is_plain_view(user) && !user.is(graph::kPin, graph::Pin::Result))
      return std::nullopt;
    if (auto point = point_in(group, user, is_row)) return point;
    const bool is_simple =
        std::ranges::all_of(group.points.at(group.root()), [](const Expr& e) { return e.weight() <= 1; });
    return is_simple ? point_through_view(group, user) : std::nullopt;
  }

  Group with_epilogue(const Value& anchor) const {
    Group group = Group::of(anchor);
    size_t converged = 1;
    std::map<size_t, Value> waiting;
    while (group.members.size() < kMostMembers) {
      for (const Value& user : users_.at(group.root())) waiting.emplace(positions_.at(user), user);
      if (waiting.empty()) break;
      const Value user = waiting.extract(waiting.begin()).mapped();
      const auto point = owners_.contains(user) ? std::nullopt : place_in_epilogue(group, *user);
      if (!point) break;
      group.members.push_back(user);
      group.points[user] = *point;
      if (waiting.empty() && !is_better_read_narrow(user)) converged = group.members.size();
    }
    for (; group.members.size() > converged; group.members.pop_back()) group.points.erase(group.root());
    return group;
  }

  /// Whether an op widens codes for a user that could do that itself.
  bool is_better_read_narrow(const Value& op) const {
    const Values& users = users_.at(op);
    return op->is(graph::kElementwise, graph::Scalar::Dequantize) && users.size() == 1 &&
           (users[0]->is(graph::kElementwise) || users[0]->is(graph::kReduce)) && !reads_again(*users[0], op);
  }

  /// Whether an op unpacks weights, which would take more memory in any other form.
  bool unpacks_weights(const Value& op, const Value& user) const {
    return constants_.contains(op) &&
           (constants_.contains(user) ||
            (user->is(graph::kContract) && op->is(graph::kElementwise, graph::Scalar::Dequantize)));
  }

  static bool is_plain_view(const Op& op) { return op.is(graph::kView) && op.operands.size() == 1; }

  /// The group that can compute `op` where it reads it.
  std::optional<size_t> host_of(const Value& op) {
    if (op->is(graph::kPin)) return std::nullopt;
    std::optional<size_t> host;
    int twists = 0;
    for (const Value& user : users_.at(op)) {
      if (!may_join(*user) || !owners_.contains(user) || host.value_or(owners_.at(user)) != owners_.at(user))
        return std::nullopt;
      host = owners_.at(user);
      const bool is_free = op->is(graph::kIndex) || (op->is(graph::kView) && !user->is(graph::kContract));
      if (!is_free && !unpacks_weights(op, user) && reads_again(*user, op)) return std::nullopt;
      for (const ir::Operand& operand : user->operands) {
        if (operand.value == op) twists = std::max(twists, twists_[user] + is_twisted(operand));
      }
    }
    if (host && groups_[*host].members.size() >= kMostMembers) return std::nullopt;
    // Reads through different maps would each compute it, and a chain of such ops would double at every link.
    if (!read_at_one_point(op) || twists > kMostTwists) return std::nullopt;
    twists_[op] = twists;
    return host;
  }

  bool reads_again(const Op& user, const Value& op) const {
    const auto axes = user.is(graph::kGather) ? graph::result_axes(user) : std::span(user.axes);
    return nominal_(product(extents(axes))) > nominal_(product(op->shape()));
  }

  bool read_at_one_point(const Value& op) const {
    std::set<Exprs> subscripts;
    for (const Value& user : users_.at(op)) {
      for (const ir::Operand& operand : user->operands) {
        if (operand.value == op) subscripts.insert(operand.map->results);
      }
    }
    return subscripts.size() == 1 || op->operands.empty();
  }

  const Function& graph_;
  bool fuses_;
  NominalSizes nominal_;
  ValueMap<Values> users_;
  std::unordered_set<Value> constants_;
  ValueMap<size_t> positions_;
  ValueMap<size_t> owners_;
  /// For an op that is computed where it is read, the twisted maps between it and its kernel's loops.
  ValueMap<int> twists_;
  std::vector<Group> groups_;
};

}  // namespace

std::vector<Group> fuse(const Function& graph) { return Fuser(graph, true).run(); }

std::vector<Group> separate(const Function& graph) { return Fuser(graph, false).run(); }

}  // namespace intarsia::plan
