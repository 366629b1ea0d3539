#include "graph/library/reshape.h"

#include <algorithm>

#include "support/error.h"

namespace intarsia::graph {
namespace {

using Sizes = std::span<const Expr>;

/// How many axes, before and after a reshape, hold the same elements.
struct Group {
  size_t from, to;
};

/// The smallest group at the start of two shapes. An axis of size 1 is a group by itself.
std::optional<Group> leading_group(Sizes from, Sizes to) {
  for (size_t axes = 1; axes <= from.size() + to.size(); ++axes) {
    for (size_t i = axes - std::min(axes, to.size()); i <= std::min(axes, from.size()); ++i) {
      if (product(from.first(i)) == product(to.first(axes - i))) return Group{i, axes - i};
    }
  }
  return std::nullopt;
}

/// Takes groups off the start of both shapes for as long as there are any.
std::vector<Group> take_groups(Exprs& from, Exprs& to) {
  std::vector<Group> groups;
  while (const auto group = leading_group(from, to)) {
    from.erase(from.begin(), from.begin() + group->from);
    to.erase(to.begin(), to.begin() + group->to);
    groups.push_back(*group);
  }
  return groups;
}

/// Cuts two shapes into groups. Free sizes may leave one in the middle whose products only look different:
/// given equal totals they are equal too, or else another group is empty and no element is read.
std::vector<Group> find_groups(Exprs from, Exprs to) {
  std::vector<Group> groups = take_groups(from, to);
  std::ranges::reverse(from);
  std::ranges::reverse(to);
  const std::vector<Group> trailing = take_groups(from, to);
  groups.push_back({from.size(), to.size()});
  groups.insert(groups.end(), trailing.rbegin(), trailing.rend());
  return groups;
}

}  // namespace

Array reshape(const Array& x, const Exprs& shape) {
  check_rank(shape.size());
  x.builder().equate(product(x.shape()), product(shape), "a reshape must keep the number of elements");
  IndexMap map{index::make_axes(shape), {}, {}};
  const Exprs point = index::to_exprs(map.domain);
  size_t done = 0;
  for (const Group& group : find_groups(x.shape(), shape)) {
    const Expr position =
        linearize(Sizes(point).subspan(done, group.to), Sizes(shape).subspan(done, group.to));
    const Exprs place = delinearize(position, Sizes(x.shape()).subspan(map.results.size(), group.from));
    map.results.append_range(place);
    done += group.to;
  }
  return x.with(x.builder().view(x.value(), std::move(map)));
}

Expr missing_size(const Array& x, Exprs others) {
  check<InvalidInput>(!std::ranges::contains(others, Expr(0)),
                      "a size cannot be inferred beside a size of 0");
  // Sizes that both sides have cancel here, where they are not yet multiplied out.
  Expr total = 1;
  for (const Expr& size : x.shape()) {
    if (const auto same = std::ranges::find(others, size); same != others.end()) {
      others.erase(same);
    } else {
      total *= size;
    }
  }
  return total / product(others);
}

Array squeeze(const Array& x, const Axes& axes) {
  const Axes removed = resolve_axes(axes, x.rank());
  Exprs shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::contains(removed, axis)) {
      shape.push_back(x.size(axis));
    } else {
      x.builder().require(equality(x.size(axis), 1), "a squeezed axis must have size 1", {x.size(axis)});
    }
  }
  return reshape(x, shape);
}

Array unsqueeze(const Array& x, const Axes& axes) {
  check_rank(x.rank() + axes.size());
  Axes added = resolve_axes(axes, x.rank() + std::ssize(axes));
  std::ranges::sort(added);
  Exprs shape = x.shape();
  for (const int64_t axis : added) shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Array per_channel(const Array& vector, const Array& x) {
  check<InvalidInput>(vector.rank() == 1, "expected a vector with an element per channel, got {} axes",
                      vector.rank());
  x.builder().equate(x.size(1), vector.size(0), "a vector must have an element per channel");
  Exprs shape(x.rank() - 1, 1);
  shape[0] = x.size(1);
  return reshape(vector, shape);
}

}  // namespace intarsia::graph
