// Predicates, index maps, and walks over them.

#include <gtest/gtest.h>

#include "index/formulas.h"
#include "index/walk.h"

namespace intarsia::index {
namespace {

using Coordinates = std::vector<int64_t>;

class Maps : public testing::Test, public Formulas {
 protected:
  Maps() : Formulas(2) {}

  /// A map over i < 5, j < 2, a and b, with no parameters.
  IndexMap random_map() {
    const Substitution sized(Variables{n, m}, Exprs{5, 2});
    IndexMap map{{Variable("i", 5), Variable("j", 2), a, b}, {}, {}};
    for (int64_t k = between(1, 2); k > 0; --k) map.results.push_back(sized(offset(between(0, 3)).built));
    for (int64_t k = between(0, 2); k > 0; --k) {
      const Expr line = a * between(-3, 3);
      map.defined.require(sized(any(between(0, 2)).built) + line + b * (k == 1 ? -2 : 3));
    }
    return map;
  }
};

/// The results at each point where the map is defined, sorted.
std::vector<Coordinates> enumerate(const IndexMap& map) {
  std::vector<Coordinates> found;
  const Exprs shape = extents(map.domain);
  for (int64_t k = 0; k < constant_value(product(shape)); ++k) {
    const IndexMap point = map.at(delinearize(k, shape));
    if (point.defined.always()) found.push_back(constant_values(point.results));
  }
  std::ranges::sort(found);
  return found;
}

std::vector<Coordinates> walked(const IndexMap& map) {
  std::vector<Coordinates> found;
  walk(map, [&](const Run& run) {
    EXPECT_GT(run.length, 0);
    for (int64_t step = 0; step < run.length; ++step) {
      Coordinates& results = found.emplace_back();
      for (size_t k = 0; k < map.results.size(); ++k) results.push_back(run.at(k, step));
    }
  });
  std::ranges::sort(found);
  return found;
}

IndexMap reshape(const Exprs& from, const Exprs& to) {
  const Variables axes = make_axes(from);
  return {axes, delinearize(linearize(to_exprs(axes), from), to), {}};
}

TEST_F(Maps, APredicateKeepsOnlyWhatIsUndecided) {
  EXPECT_TRUE(Predicate::within(i, n).always());
  EXPECT_EQ(Predicate::within(i + 1, n).conditions(), Exprs{n - 2 - i});
  EXPECT_EQ(Predicate({a - 1, a - 1}).conditions(), Exprs{a - 1});
  EXPECT_TRUE(Predicate({a - 1, i - n, b - 1}).never());
}

TEST_F(Maps, SubstitutionDecidesAPredicate) {
  const Predicate inside = Predicate::within(b - 1, 4);
  EXPECT_TRUE(inside.substitute({b, a + 1}).always());
  EXPECT_TRUE(inside.substitute({b, 5}).never());
  EXPECT_EQ(inside.substitute({b, a}), Predicate{a - 1});
}

TEST_F(Maps, ATransposeUndoesItselfOnEqualAndDistinctSizes) {
  for (const Exprs& shape : {Exprs{3, 5}, Exprs{4, 4}, Exprs{n, m}, Exprs{n, n}}) {
    const Variables x = make_axes(shape);
    const Variables y = make_axes(Exprs{shape[1], shape[0]});
    const IndexMap there{x, {x[1], x[0]}, {}};
    EXPECT_FALSE(there.is_identity());
    EXPECT_TRUE(there.then({y, {y[1], y[0]}, {}}).is_identity()) << join(shape);
  }
}

TEST_F(Maps, AReshapeCancelsAgainstItsInverse) {
  const std::vector<std::pair<Exprs, Exprs>> pairs{{{24}, {2, 3, 4}},
                                                   {{4, 6}, {6, 4}},
                                                   {{2, 3, 4}, {4, 3, 2}},
                                                   {{4, 4, 4}, {8, 8}},
                                                   {{5, 7}, {7, 1, 5}},
                                                   {{1, 116, 7, 7}, {1, 2, 58, 49}},
                                                   {{n, m, 12, 64}, {n, m, 768}},
                                                   {{n, m, 768}, {n * m, 768}},
                                                   {{n, 6}, {n * 2, 3}},
                                                   {{n, m}, {m, n}},
                                                   {{n, m + 1, 4}, {n * (m + 1) * 4}}};
  for (const auto& [from, to] : pairs) {
    for (const IndexMap& trip :
         {reshape(from, to).then(reshape(to, from)), reshape(to, from).then(reshape(from, to))}) {
      EXPECT_TRUE(trip.is_identity()) << join(from) << " and " << join(to) << ": " << to_string(trip);
    }
  }
}

TEST_F(Maps, RandomReshapesKeepTheOffset) {
  for (int k = 0; k < 500; ++k) {
    Exprs from(between(1, 4), 1);
    Exprs to(between(1, 4), 1);
    for (int factors = 0; factors < 5; ++factors) {
      const Expr factor = Exprs{2, 2, 3, 4, 5, n, m}[between(0, k % 2 == 0 ? 4 : 6)];
      from[between(0, std::ssize(from) - 1)] *= factor;
      to[between(0, std::ssize(to) - 1)] *= factor;
    }
    const IndexMap map = reshape(from, to);
    ASSERT_EQ(linearize(map.results, to), linearize(to_exprs(map.domain), from))
        << join(from) << " to " << join(to);
  }
}

TEST_F(Maps, ACompositionIsDefinedWhereBothAre) {
  // Padding by one at each end, twice.
  const Variable outer("x", 7);
  const Variable inner("x", 5);
  const IndexMap first{{outer}, {outer - 1}, Predicate::within(outer - 1, 5)};
  const IndexMap second{{inner}, {inner - 1, inner}, Predicate::within(inner - 1, 3)};
  EXPECT_EQ(enumerate(first.then(second)), (std::vector<Coordinates>{{0, 1}, {1, 2}, {2, 3}}));
}

TEST_F(Maps, CompositionAgreesWithApplyingOneAfterTheOther) {
  for (int k = 0; k < 60; ++k) {
    const IndexMap second = random_map();
    IndexMap first = random_map();
    first.results.resize(4, b - a);
    for (size_t axis = 0; axis < 4; ++axis) {
      const Expr& extent = second.domain[axis].extent();
      if (axis < 3) first.results[axis] = first.results[axis] % extent;
      first.defined.require(Predicate::within(first.results[axis], extent));
    }
    std::vector<Coordinates> expected;
    for (const Coordinates& middle : walked(first)) {
      const IndexMap end = second.at(Exprs(middle.begin(), middle.end()));
      if (end.defined.always()) expected.push_back(constant_values(end.results));
    }
    std::ranges::sort(expected);
    ASSERT_EQ(walked(first.then(second)), expected) << to_string(first) << " then " << to_string(second);
  }
}

TEST_F(Maps, AWalkVisitsEachDefinedPointOnce) {
  for (int k = 0; k < 150; ++k) {
    IndexMap map = random_map();
    map.results.append_range(map.domain);
    ASSERT_EQ(walked(map), enumerate(map)) << to_string(map);
  }
}

TEST_F(Maps, AWalkTakesAnyDomain) {
  EXPECT_EQ(walked({{}, {7}, {}}), std::vector<Coordinates>{{7}});
  EXPECT_TRUE(walked({{a, Variable("empty", 0)}, {a}, {}}).empty());
  EXPECT_TRUE(walked({{a}, {a}, {-1}}).empty());
  EXPECT_EQ(walked({{a}, {a * a}, {}}), (std::vector<Coordinates>{{0}, {1}, {4}, {9}}));
}

TEST_F(Maps, AWalkRunsAlongTheLongestAffineAxis) {
  const Variable x("x", 100);
  std::vector<int64_t> lengths;
  walk({{x, a}, {x + a}, Predicate::within(x + a - 1, 100)},
       [&](const index::Run& run) { lengths.push_back(run.length); });
  EXPECT_EQ(lengths, (Coordinates{99, 100, 99, 98}));
}

TEST_F(Maps, TextKeepsTheResultsAndThePredicate) {
  const Scope scope{{"n", n}, {"i", i}, {"a", a}};
  for (const IndexMap& map :
       {IndexMap{{i, a}, {i + a - 1, a / 2}, Predicate::within(i + a - 1, n)}, IndexMap{{i, a}, {}, {}},
        IndexMap{{i, a}, {}, {a - 1}}, IndexMap{{i, a}, {i}, {-1}}}) {
    const std::string text = to_string(map);
    Scanner scanner(text);
    EXPECT_EQ(parse_map(scanner, scope, map.domain), map) << text;
  }
}

}  // namespace
}  // namespace intarsia::index
