#include "plan/layouts.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "plan/copies.h"
#include "plan/solver.h"

namespace intarsia::plan {
namespace {

using graph::unpinned;

bool is_operand_pin(const Value& value) { return value->is(graph::kPin, graph::Pin::Operand); }

/// A variable of the solver, and the place that each of its options gives to a tensor.
struct Choice {
  size_t variable;
  std::vector<Place> places;
};

class LayoutAssigner {
 public:
  LayoutAssigner(const Function& graph, std::vector<Group> groups, const Candidates& candidates,
                 const CostModel& costs)
      : graph_(graph), groups_(std::move(groups)), candidates_(candidates), costs_(costs) {}

  std::vector<Chain> run() {
    find_homes();
    std::vector<ValueMap<Choice>> choices;
    for (const Group& group : groups_) choices.push_back(add_group(group));
    const Values outputs = graph_.find(graph::kOutput);
    for (const Value& output : outputs) demanded(port_buffer(output->operand(0)));
    options_ = solver_.solve();

    for (size_t i = 0; i < groups_.size(); ++i) place_group(std::move(groups_[i]), choices[i]);
    for (const Value& output : outputs) {
      const Buffer buffer = port_buffer(output->operand(0));
      if (chosen(stored(buffer.tensor)).buffer != buffer)
        convert(buffer, "an output of the model has its own memory, in row-major order");
    }
    return std::move(chains_);
  }

 private:
  struct Home {
    Value whole;
    Exprs corner;
  };

  Home home_of(const Value& tensor) const {
    return homes_.contains(tensor) ? homes_.at(tensor) : Home{tensor, Exprs(tensor->rank())};
  }

  void find_homes() {
    for (const Value& op : std::views::reverse(graph_.body)) {
      for (size_t piece = 0; op->is(graph::kConcat) && piece < op->operands.size(); ++piece) {
        Home home = home_of(op);
        std::ranges::transform(home.corner, graph::corner_of(*op, piece), home.corner.begin(), std::plus());
        homes_.emplace(op->operand(piece), std::move(home));
      }
    }
    for (const Group& group : groups_) {
      if (const auto layout = group.pinned_layout()) pins_[home_of(group.root()).whole].push_back(*layout);
    }
    for (const Value& pin : graph_.find(graph::kPin)) {
      if (is_operand_pin(pin)) pins_[home_of(unpinned(pin)).whole].push_back(pin->get<Layout>());
    }
  }

  Choice new_choice(const Value& tensor, const std::vector<Layout>& layouts) {
    Choice choice;
    for (const Layout& layout : layouts) {
      if (std::ranges::none_of(choice.places,
                               [&](const Place& place) { return place.buffer.layout == layout; })) {
        choice.places.push_back(Place::whole(tensor, layout));
      }
    }
    choice.variable = solver_.add_variable(Solver::Costs(choice.places.size()));
    return choice;
  }

  /// Where a tensor is first put.
  Choice stored(const Value& tensor) {
    const auto [whole, corner] = home_of(tensor);
    if (!stored_.contains(whole)) {
      std::vector<Layout> layouts = pins_[whole];
      layouts.append_range(candidates_(whole->type));
      stored_[whole] =
          new_choice(whole, whole->is(graph::kInput) ? std::vector{port_buffer(whole).layout} : layouts);
    }
    Choice choice = stored_.at(whole);
    for (Place& place : choice.places) place.corner = corner;
    return choice;
  }

  /// Adds the cost of a group that has one input, at its best for each pair of places.
  void add_copy(const Group& group, const Choice& from, const Choice& to,
                const std::function<bool(const Place&, const Place&)>& is_free) {
    const GroupCosts costs = costs_(group);
    Solver::Matrix stores;
    for (const Place& place : to.places) stores.push_back(costs.accesses(group.root(), place));
    Solver::Matrix matrix;
    for (const Place& source : from.places) {
      Solver::Costs loads = costs.accesses(group.inputs()[0], source);
      std::ranges::transform(loads, costs.work, loads.begin(), std::plus());
      Solver::Costs& row = matrix.emplace_back();
      for (size_t i = 0; i < stores.size(); ++i) {
        Solver::Costs ways(loads.size());
        std::ranges::transform(loads, stores[i], ways.begin(), std::plus());
        row.push_back(is_free(source, to.places[i]) ? 0 : std::ranges::min(ways));
      }
    }
    solver_.add_costs(from.variable, to.variable, matrix);
  }

  /// A second layout for a tensor, which costs a conversion unless it equals the first.
  Choice converted(const Value& tensor, const std::vector<Layout>& layouts) {
    Choice choice = new_choice(tensor, layouts);
    if (tensor->is(graph::kConstant)) return choice;
    add_copy(copy_of(tensor), stored(tensor), choice,
             [](const Place& a, const Place& b) { return a.buffer.layout == b.buffer.layout; });
    return choice;
  }

  const Choice& demanded(const Buffer& buffer) {
    if (!demanded_.contains(buffer)) demanded_[buffer] = converted(buffer.tensor, {buffer.layout});
    return demanded_.at(buffer);
  }

  Choice choice_for_input(const Group& group, const Value& input) {
    if (is_operand_pin(input)) return demanded({unpinned(input), input->get<Layout>()});
    const bool is_factor = group.anchor->is(graph::kContract) &&
                           std::ranges::contains(group.anchor->operands, input, &ir::Operand::value);
    // A constant is stored anew for each kernel, and the schedule of a product packs its weights.
    if (input->is(graph::kConstant))
      return new_choice(input, (is_factor ? row_major_only() : candidates_)(input->type));
    if (!is_factor) return stored(input);
    if (!factors_.contains(input)) {
      std::vector<Layout> layouts;
      for (const Place& place : stored(input).places) layouts.push_back(place.buffer.layout);
      layouts.append_range(candidates_(input->type));
      factors_[input] = converted(input, layouts);
    }
    return factors_.at(input);
  }

  ValueMap<Choice> add_group(const Group& group) {
    const Value& root = group.root();
    Values tensors = group.inputs();
    ValueMap<Choice> choices;
    for (const Value& input : tensors) choices[input] = choice_for_input(group, input);
    const auto pinned = group.pinned_layout();
    choices[root] = pinned ? demanded({root, *pinned}) : stored(root);

    if (const auto map = rearrangement(group)) {
      add_copy(group, choices.at(tensors[0]), choices.at(root),
               [&](const Place& a, const Place& b) { return moves_nothing(group, *map, a, b); });
      return choices;
    }
    const GroupCosts costs = costs_(group);
    const size_t way = solver_.add_variable(costs.work);
    tensors.push_back(root);
    for (const Value& tensor : tensors) {
      Solver::Matrix matrix;
      for (const Place& place : choices.at(tensor).places) matrix.push_back(costs.accesses(tensor, place));
      solver_.add_costs(choices.at(tensor).variable, way, matrix);
    }
    return choices;
  }

  Place chosen(const Choice& choice) const { return choice.places[options_[choice.variable]]; }

  void add_conversion(const Value& tensor, const Place& from, const Place& to, std::string reason) {
    Group group = copy_of(tensor);
    group.places = {{tensor, from}, {group.root(), to}};
    group.conversion = std::move(reason);
    chains_.push_back({{std::move(group)}});
  }

  void convert(const Buffer& buffer, std::string reason) {
    if (!copies_.insert(buffer).second) return;
    add_conversion(buffer.tensor, chosen(stored(buffer.tensor)), Place::whole(buffer.tensor, buffer.layout),
                   std::move(reason));
  }

  /// Where `input` can be read in the layout of `wanted`.
  Place provide(const Value& input, const Place& wanted) {
    const Value tensor = unpinned(input);
    if (tensor->is(graph::kConstant)) return wanted;
    Place first = chosen(stored(tensor));
    if (first.buffer.layout == wanted.buffer.layout) return first;
    convert(wanted.buffer, tensor == input
                               ? "a product reads the tensor often enough to pay for a better layout"
                               : "a pin demands this layout");
    return wanted;
  }

  void place_group(Group group, const ValueMap<Choice>& choices) {
    for (const Value& input : group.inputs()) group.places[input] = provide(input, chosen(choices.at(input)));
    const Value root = group.root();
    const Place written = chosen(choices.at(root));
    const Place home = chosen(stored(root));
    const bool is_home = written.buffer.layout == home.buffer.layout;
    group.places[root] = is_home ? home : written;
    chains_.push_back({{std::move(group)}});
    if (is_home) return;
    copies_.insert(written.buffer);
    add_conversion(root, written, home, "the pinned layout does not suit the kernels that follow");
  }

  const Function& graph_;
  std::vector<Group> groups_;
  const Candidates& candidates_;
  const CostModel& costs_;

  ValueMap<Home> homes_;                ///< Of the pieces of concatenations.
  ValueMap<std::vector<Layout>> pins_;  ///< On a whole tensor or its pieces.
  Solver solver_;
  ValueMap<Choice> stored_, factors_;
  std::map<Buffer, Choice> demanded_;
  std::vector<size_t> options_;

  std::vector<Chain> chains_;
  std::set<Buffer> copies_;  ///< The second layouts that exist so far.
};

}  // namespace

Candidates vector_layouts(const machine::Cpu& cpu) {
  return [cpu](const ir::Type& type) {
    const int64_t lanes = cpu.lanes(type.element);
    const auto long_axes = std::ranges::count_if(type.shape, [](const Expr& extent) { return extent != 1; });
    std::vector<Layout> layouts{Layout::row_major(type.shape.size())};
    std::vector<Layout> padded;
    bool is_innermost = true;
    for (int axis = static_cast<int>(type.shape.size()) - 1; axis >= 0 && long_axes > 1; --axis) {
      if (type.shape[axis] == 1) continue;
      std::vector<Layout::Digit> digits = layouts[0].digits();
      std::rotate(digits.begin() + axis, digits.begin() + axis + 1, digits.end());
      if (!std::exchange(is_innermost, false)) layouts.emplace_back(digits);
      const int64_t extent = type.shape[axis].as_constant().value_or(0);
      digits.push_back({axis, lanes});
      if (extent > lanes && extent % lanes != 0) padded.emplace_back(digits);
    }
    layouts.append_range(padded);
    return layouts;
  };
}

Candidates row_major_only() {
  return [](const ir::Type& type) { return std::vector{Layout::row_major(type.shape.size())}; };
}

std::vector<Chain> assign_layouts(const Function& graph, std::vector<Group> groups,
                                  const Candidates& candidates, const CostModel& costs) {
  return LayoutAssigner(graph, std::move(groups), candidates, costs).run();
}

}  // namespace intarsia::plan
