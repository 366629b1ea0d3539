// The laws of the algebra, on random formulas, against enumeration.

#include <gtest/gtest.h>

#include <map>

#include "index/formulas.h"
#include "index/invert.h"
#include "index/tape.h"

namespace intarsia::index {
namespace {

constexpr int kFormulas = 1500;

class Laws : public testing::Test, public Formulas {
 protected:
  Laws() : Formulas(1) {}

  /// Stops at the first formula that fails, and names it.
  void for_each_formula(const std::function<void(const Formula&)>& law) {
    for (int k = 0; k < kFormulas && !HasFailure(); ++k) {
      const Formula formula = k % 2 == 0 ? any(1 + k / 2 % 4) : offset(1 + k / 2 % 5);
      SCOPED_TRACE(formula.text + " is built as " + to_string(formula.built));
      law(formula);
    }
  }

  std::vector<int64_t> values_on_tape(const Expr& e) const {
    Tape tape;
    std::vector<Tape::Slot> inputs;
    for (const Variable& variable : variables) inputs.push_back(tape.add_input(variable));
    const Tape::Slot result = tape.add(e);
    std::vector<int64_t> values;
    for (const Point& point : points) {
      for (size_t k = 0; k < inputs.size(); ++k) tape[inputs[k]] = point[k];
      tape.run();
      values.push_back(tape[result]);
    }
    return values;
  }

  size_t some_point() { return between(0, std::ssize(points) - 1); }
};

TEST_F(Laws, SimplificationKeepsEveryValue) {
  for_each_formula([&](const Formula& f) { EXPECT_EQ(values_on_tape(f.built), f.values); });
}

TEST_F(Laws, EvaluateAgreesWithArithmetic) {
  for_each_formula([&](const Formula& f) {
    for (int sample = 0; sample < 16; ++sample) {
      const size_t k = some_point();
      ASSERT_EQ(value(f.built, points[k]), f.values[k]) << "at " << join(points[k]);
    }
  });
}

TEST_F(Laws, TheRangeHoldsEveryValue) {
  for_each_formula([&](const Formula& f) {
    EXPECT_LE(f.built.range().low, std::ranges::min(f.values));
    EXPECT_GE(f.built.range().high, std::ranges::max(f.values));
  });
}

TEST_F(Laws, NoClaimIsProvedThatFailsByOne) {
  for_each_formula([&](const Formula& f) {
    const Formula other = any(between(0, 2));
    std::vector<int64_t> gaps(points.size());
    std::ranges::transform(f.values, other.values, gaps.begin(), std::minus());
    const Expr gap = f.built - other.built;
    EXPECT_FALSE(provably_nonnegative(gap - std::ranges::min(gaps) - 1)) << "less " << other.text;
    EXPECT_FALSE(provably_nonnegative(std::ranges::max(gaps) - 1 - gap)) << "less " << other.text;
  });
}

TEST_F(Laws, TheStrideIsTheDifferenceBetweenNeighbours) {
  int moving = 0;
  for_each_formula([&](const Formula& f) {
    const auto step = stride(f.built, b);
    if (!step) return;
    moving += *step != 0;
    EXPECT_FALSE(depends_on(*step, b));
    const std::vector<int64_t> steps = values_on_tape(*step);
    // `b` is the last variable, and the one that changes fastest.
    for (size_t k = 1; k < points.size(); ++k) {
      if (points[k].back() == 0) continue;
      ASSERT_EQ(f.values[k] - f.values[k - 1], steps[k]) << "at " << join(points[k]);
    }
  });
  EXPECT_GT(moving, kFormulas / 20);
}

TEST_F(Laws, SubstitutingEveryVariableGivesTheValue) {
  for_each_formula([&](const Formula& f) {
    const size_t k = some_point();
    const Exprs point(points[k].begin(), points[k].end());
    EXPECT_EQ(Substitution(variables, point)(f.built), f.values[k]) << "at " << join(point);
  });
}

TEST_F(Laws, SizesMayBeSubstitutedBeforeTheirAxes) {
  for_each_formula([&](const Formula& f) {
    const size_t k = some_point();
    const Exprs point(points[k].begin(), points[k].end());
    const Expr sized = Substitution(Variables{n, m}, std::span(point).first(2))(f.built);
    const Variables axes{Variable("i", point[0]), Variable("j", point[1]), a, b};
    EXPECT_EQ(Substitution(axes, std::span(point).subspan(2))(sized), f.values[k]) << "at " << join(point);
  });
}

TEST_F(Laws, SubstitutionIsComposition) {
  for_each_formula([&](const Formula& f) {
    const Exprs replacements{any(2).built % n, any(2).built % 4, offset(2).built % 7};
    const Expr composed = Substitution(Variables{i, a, b}, replacements)(f.built);
    for (int sample = 0; sample < 4; ++sample) {
      const Point& point = points[some_point()];
      Point moved = point;
      moved[2] = value(replacements[0], point);
      moved[4] = value(replacements[1], point);
      moved[5] = value(replacements[2], point);
      ASSERT_EQ(value(composed, point), value(f.built, moved)) << "with i, a, b = " << join(replacements);
    }
  });
}

TEST_F(Laws, QuotientAndRemainderRecombine) {
  int recombined = 0;
  for_each_formula([&](const Formula& f) {
    const Expr by = divisor().built;
    const Expr whole = f.built / by * by + f.built % by;
    recombined += whole == f.built;
    EXPECT_EQ(values_on_tape(whole), f.values) << "by " << by;
  });
  // Beyond polynomials, equal values have equal forms only as a best effort.
  EXPECT_GT(recombined, kFormulas * 95 / 100);
}

TEST_F(Laws, PolynomialsAlwaysRecombine) {
  for (int k = 0; k < kFormulas; ++k) {
    Expr e = between(-20, 20);
    for (const Variable& axis : {i, j, a, b}) {
      const Expr scale = divisor().built;
      e += axis * scale * between(-1, 2);
    }
    const Expr by = divisor().built;
    ASSERT_EQ(e / by * by + e % by, e) << "by " << by;
  }
}

TEST_F(Laws, EqualPolynomialsHaveOneForm) {
  for (int k = 0; k < kFormulas; ++k) {
    const Exprs parts{divisor().built - i, divisor().built * a, divisor().built + j * b};
    const Expr factored = parts[0] * (parts[1] - parts[2]);
    const Expr expanded = -(parts[2] * parts[0]) + parts[1] * parts[0];
    ASSERT_EQ(factored, expanded);
    ASSERT_EQ(factored.hash(), expanded.hash());
  }
}

TEST_F(Laws, TextKeepsEveryValue) {
  for_each_formula([&](const Formula& f) {
    EXPECT_EQ(parse(f.text), f.built);
    EXPECT_EQ(values_on_tape(parse(to_string(f.built))), f.values);
  });
}

TEST_F(Laws, TextKeepsTheForm) {
  for_each_formula([&](const Formula& f) { EXPECT_EQ(parse(to_string(f.built)), f.built); });
}

TEST_F(Laws, TheAlignmentDividesEveryValue) {
  for_each_formula([&](const Formula& f) {
    const int64_t power = alignment(f.built);
    EXPECT_TRUE(std::ranges::all_of(f.values, [&](int64_t x) { return x % power == 0; })) << power;
    EXPECT_GE(alignment(f.built * 8), 8);
  });
}

TEST_F(Laws, XorWithAMultipleOfARunKeepsEveryValue) {
  for_each_formula([&](const Formula& f) {
    const Formula key = any(between(0, 2));
    const int64_t run = int64_t{1} << between(1, 3);
    std::vector<int64_t> expected(points.size());
    std::ranges::transform(f.values, key.values, expected.begin(),
                           [&](int64_t x, int64_t y) { return x ^ (y * run); });
    EXPECT_EQ(values_on_tape(f.built ^ (key.built * run)), expected) << key.text << " * " << run;
  });
}

TEST_F(Laws, XorShowsTheRunsThatItLeavesAlone) {
  EXPECT_EQ(stride((b * 4 + a) ^ (i * 4), a), Expr(1));
  EXPECT_EQ(stride((b * 4 + a) ^ (i * 2), a), std::nullopt);
}

TEST_F(Laws, ForAllHoldsJustWhereEveryPointDoes) {
  int linear = 0;
  for_each_formula([&](const Formula& f) {
    const Predicate everywhere = Predicate{f.built}.for_all(Variables{i, a});
    if (everywhere.never()) return;
    ++linear;
    // By the values of the other variables.
    std::map<Point, bool> holds;
    for (size_t k = 0; k < points.size(); ++k) {
      const auto [rows, columns, row, column, lane, step] = points[k];
      holds.try_emplace({rows, columns, 0, column, 0, step}, true).first->second &= f.values[k] >= 0;
    }
    for (const auto& entry : holds) {
      const auto is_met = [&](const Expr& condition) { return value(condition, entry.first) >= 0; };
      ASSERT_EQ(std::ranges::all_of(everywhere.conditions(), is_met), entry.second)
          << "at " << join(entry.first);
    }
  });
  EXPECT_GT(linear, kFormulas / 4);
}

TEST_F(Laws, PointsWithEqualValuesAgreeOnWhatIsRecoverable) {
  const Variables counters{i, j, a, b};
  size_t recovered = 0;
  for_each_formula([&](const Formula& f) {
    Expr sum;
    for (const Variable& counter : counters)
      sum += counter * std::array{0, 0, 0, 1, -1, 3, 4, -7, 28}[between(0, 8)];
    const std::vector<int64_t> sums = values_on_tape(sum);
    for (const Variable& known : recoverable(Exprs{f.built, sum}, counters)) {
      ++recovered;
      const size_t position = std::ranges::find(variables, known) - variables.begin();
      std::map<std::array<int64_t, 4>, int64_t> seen;
      for (size_t k = 0; k < points.size(); ++k) {
        const int64_t own = points[k][position];
        ASSERT_EQ(seen.try_emplace({points[k][0], points[k][1], f.values[k], sums[k]}, own).first->second,
                  own)
            << known.name() << " with " << sum;
      }
    }
  });
  EXPECT_GT(recovered, kFormulas / 4);
}

}  // namespace
}  // namespace intarsia::index
