// Layout assignment against exhaustive search, on small graphs of sums and products with random costs.

#include "plan/layouts.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "common/random.h"
#include "graph/library/matmul.h"
#include "plan/copies.h"
#include "plan/fusion.h"

namespace intarsia::plan {
namespace {

using test::Random;

const std::vector<Layout> kLayouts{Layout::parse("AB"), Layout::parse("BA"), Layout::parse("AB2b")};

/// Tensors have any number of readers, and only the last one is an output.
Function random_graph(Random& random) {
  graph::Builder builder;
  graph::Arrays tensors{{builder, builder.input("x", {ElementType::F32, {3, 3}})}};
  for (int64_t ops = random.between(1, 5); ops > 0; --ops) {
    const graph::Array a = tensors.back();
    const graph::Array b = tensors[random.between(0, std::ssize(tensors) - 1)];
    tensors.push_back(random.one_in(3) ? matmul(a, b) : a + b);
  }
  builder.output("y", tensors.back().value());
  return builder.finish();
}

/// Gives each group two ways to run. A cost is drawn when it is first asked for.
class RandomCosts {
 public:
  explicit RandomCosts(Random& random) : random_(random) {}

  GroupCosts operator()(const Group& group) {
    return {draw({subject(group), nullptr, {0, Layout()}}),
            [this, &group](const Value& tensor, const Place& place) {
              const Value role = tensor == group.root() ? subject(group) : tensor;
              const auto kind = is_conversion(group) ? (tensor == group.root() ? 2 : 1) : 0;
              return draw({subject(group), role, {kind, place.buffer.layout}});
            }};
  }

  /// Of a group that has its places, in the better of its ways.
  double of(const Group& group) {
    const GroupCosts costs = (*this)(group);
    std::vector<double> ways = costs.work;
    for (const auto& [tensor, place] : group.places)
      std::ranges::transform(ways, costs.accesses(tensor, place), ways.begin(), std::plus());
    return std::ranges::min(ways);
  }

 private:
  using Key = std::tuple<Value, Value, std::pair<int, Layout>>;

  static bool is_conversion(const Group& group) { return group.root()->is(graph::kView); }
  /// A conversion's own op is new each time.
  static Value subject(const Group& group) {
    return is_conversion(group) ? group.root()->operand(0) : group.root();
  }

  const std::vector<double>& draw(const Key& key) {
    std::vector<double>& ways = drawn_[key];
    const int64_t most = std::get<2>(key).first == 0 ? 40 : 10;  // So that some conversions pay.
    while (ways.size() < 2) ways.push_back(static_cast<double>(random_.between(0, most)));
    return ways;
  }

  Random& random_;
  std::map<Key, std::vector<double>> drawn_;
};

/// Tries each layout in which a tensor may be written, and each in which the products may read it.
class Search {
 public:
  Search(const Function& graph, RandomCosts& costs) : groups_(separate(graph)), costs_(costs) {
    written_[graph.body[0]] = kLayouts[0];
  }

  double least_from(size_t next) {
    if (next == groups_.size()) return conversion(groups_.back().root(), kLayouts[0]);
    Group& group = groups_[next];
    const bool is_product = group.root()->is(graph::kContract);
    for (const Value& input : group.inputs()) {
      if (is_product && !factors_.contains(input)) return least_with_factor(input, next);
      group.places[input] = Place::whole(input, (is_product ? factors_ : written_).at(input));
    }
    double least = std::numeric_limits<double>::infinity();
    for (const Layout& layout : kLayouts) {
      group.places[group.root()] = Place::whole(group.root(), written_[group.root()] = layout);
      least = std::min(least, costs_.of(group) + least_from(next + 1));
    }
    return least;
  }

 private:
  double least_with_factor(const Value& tensor, size_t next) {
    double least = std::numeric_limits<double>::infinity();
    for (const Layout& layout : kLayouts) {
      factors_[tensor] = layout;
      least = std::min(least, conversion(tensor, layout) + least_from(next));
    }
    factors_.erase(tensor);
    return least;
  }

  double conversion(const Value& tensor, const Layout& layout) {
    if (layout == written_.at(tensor)) return 0;
    Group copy = copy_of(tensor);
    copy.places = {{tensor, Place::whole(tensor, written_.at(tensor))},
                   {copy.root(), Place::whole(tensor, layout)}};
    return costs_.of(copy);
  }

  std::vector<Group> groups_;
  RandomCosts& costs_;
  ValueMap<Layout> written_, factors_;
};

TEST(AssignLayouts, CostsAsLittleAsExhaustiveSearch) {
  int conversions = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Function graph = random_graph(random);
    RandomCosts costs(random);
    double total = 0;
    for (const Chain& chain :
         assign_layouts(graph, separate(graph), [](const ir::Type&) { return kLayouts; }, std::ref(costs))) {
      total += costs.of(chain.stages.at(0));
      conversions += !chain.stages[0].conversion.empty();
    }
    EXPECT_EQ(total, Search(graph, costs).least_from(0)) << "seed " << seed;
  }
  EXPECT_GT(conversions, 10) << "the costs should make some conversions pay";
}

}  // namespace
}  // namespace intarsia::plan
