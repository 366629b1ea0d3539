// Inverses of maps, against enumeration.

#include "index/invert.h"

#include <gtest/gtest.h>

#include "common/random.h"
#include "index/text.h"

namespace intarsia::index {
namespace {

using test::Random;

/// A map that stays inside `shape`.
struct View {
  IndexMap map;
  Exprs shape;

  explicit View(const Exprs& domain) : map(IndexMap::identity(make_axes(domain))), shape(domain) {}

  void reshape(const Exprs& to) {
    map.results = delinearize(linearize(map.results, shape), to);
    shape = to;
  }

  void transpose(const std::vector<int64_t>& order) {
    const View old = *this;
    for (size_t i = 0; i < order.size(); ++i) {
      map.results[i] = old.map.results[order[i]];
      shape[i] = old.shape[order[i]];
    }
  }
};

Exprs random_digits(Random& random) {
  Exprs digits(random.between(0, 5));
  for (Expr& digit : digits) digit = random.pick({1, 2, 2, 3, 3, 4, 5});
  return digits;
}

/// Multiplies some neighbours together.
Exprs merge_some(Random& random, const Exprs& digits) {
  Exprs shape;
  for (const Expr& digit : digits) {
    if (shape.empty() || random.one_in(2)) shape.emplace_back(1);
    shape.back() *= digit;
  }
  return shape;
}

/// Splits its axes into `digits`, reorders those, and merges some: a channel shuffle, or a depth-to-space.
View shuffle_of(Random& random, const Exprs& digits) {
  View view(merge_some(random, digits));
  view.reshape(digits);
  view.transpose(random.permutation(std::ssize(digits)));
  view.reshape(merge_some(random, view.shape));
  return view;
}

std::vector<Exprs> points_of(const Exprs& shape) {
  std::vector<Exprs> points;
  for (int64_t k = 0; k < constant_value(product(shape)); ++k) points.push_back(delinearize(k, shape));
  return points;
}

/// Both ways round, at the given sizes.
testing::AssertionResult undoes(const IndexMap& inverse, const View& view, const Substitution& sizes = {}) {
  const auto apply = [&](const IndexMap& map, const Exprs& point) { return sizes(map.at(point).results); };
  if (extents(inverse.domain) != view.shape || !inverse.defined.always())
    return testing::AssertionFailure() << "the inverse has the wrong domain";
  for (const Exprs& point : points_of(sizes(extents(view.map.domain)))) {
    if (apply(inverse, apply(view.map, point)) != point)
      return testing::AssertionFailure() << "no left inverse";
  }
  for (const Exprs& point : points_of(sizes(view.shape))) {
    if (apply(view.map, apply(inverse, point)) != point)
      return testing::AssertionFailure() << "no right inverse";
  }
  return testing::AssertionSuccess();
}

TEST(Invert, UndoesEveryReorderingOfDigits) {
  for (int seed = 0; seed < 500; ++seed) {
    Random random(seed);
    const View view = shuffle_of(random, random_digits(random));
    const auto inverse = invert(view.map, view.shape);
    EXPECT_TRUE(inverse && undoes(*inverse, view)) << "seed " << seed << ": " << to_string(view.map);
  }
}

TEST(Invert, HoldsForEveryValueOfAFreeSize) {
  const Variable n = Variable::size("n");
  int inverted = 0;
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Exprs digits{random.between(2, 3), random.between(1, 4), random.between(2, 4)};
    digits[random.between(0, 2)] = n;
    const View view = shuffle_of(random, digits);
    const auto inverse = invert(view.map, view.shape);
    if (!inverse) continue;
    ++inverted;
    for (const int64_t size : {1, 2, 5})
      EXPECT_TRUE(undoes(*inverse, view, {n, size})) << "seed " << seed << ": " << to_string(view.map);
  }
  EXPECT_GT(inverted, 150);
}

/// Of these maps some repeat or miss points, and some are bijections that no reordering of digits gives.
TEST(Invert, GivesARightAnswerOrNone) {
  int inverted = 0;
  int refused = 0;
  for (int seed = 0; seed < 500; ++seed) {
    Random random(seed);
    View view = shuffle_of(random, {random.between(2, 4), random.between(1, 3), random.between(2, 6)});
    const int64_t axis = random.between(0, std::ssize(view.shape) - 1);
    const Expr e = view.map.results[axis];
    const Expr extent = view.shape[axis];
    view.map.results[axis] = random.pick<Expr>({e, e / 2, e / 2 * 2, e % 2, min(e, 1), extent - 1 - e,
                                                (e + 1) % extent, e * 3 % extent, (e + e / 2) % extent});
    if (random.one_in(6)) view.shape[axis] += 1;
    if (random.one_in(3)) view.reshape({view.shape.rbegin(), view.shape.rend()});
    if (random.one_in(3)) view.transpose(random.permutation(std::ssize(view.shape)));

    const auto inverse = invert(view.map, view.shape);
    ++(inverse ? inverted : refused);
    EXPECT_TRUE(!inverse || undoes(*inverse, view)) << "seed " << seed << ": " << to_string(view.map);
  }
  EXPECT_GT(inverted, 25);
  EXPECT_GT(refused, 250);
}

TEST(Invert, RefusesAPartialMap) {
  View view({4});
  view.map.defined.require(view.map.results[0] - 1);
  EXPECT_FALSE(invert(view.map, view.shape));
}

TEST(FindDivisor, NeedsOneThatCutsTheVariableEvenly) {
  const Variable i("i", 12);
  EXPECT_EQ(find_divisor(i / 4 * 100, i, AtomKind::FloorDiv), Expr(4));
  EXPECT_EQ(find_divisor(i % 3, i, AtomKind::Mod), Expr(3));
  EXPECT_FALSE(find_divisor(i / 5, i, AtomKind::FloorDiv));
  EXPECT_FALSE(find_divisor(i / 4, Variable("j", 12), AtomKind::FloorDiv));
}

}  // namespace
}  // namespace intarsia::index
