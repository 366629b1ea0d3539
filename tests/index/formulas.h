#pragma once

#include <algorithm>
#include <array>
#include <ostream>
#include <random>

#include "index/text.h"
#include "support/arithmetic.h"

namespace intarsia::index {

inline std::ostream& operator<<(std::ostream& out, const Expr& e) { return out << to_string(e); }

/// The variables of the random formulas, and every point that the tests enumerate.
struct Space {
  using Point = std::array<int64_t, 6>;

  Variable n = Variable::size("n"), m = Variable::size("m");
  Variable i{"i", n}, j{"j", m}, a{"a", 4}, b{"b", 7};
  Variables variables{n, m, i, j, a, b};
  /// A value for each of `variables`.
  std::vector<Point> points;

  Space() {
    for (const auto& [rows, columns] : {std::pair{1, 1}, {1, 4}, {3, 3}, {5, 2}, {9, 1}}) {
      for (int k = 0; k < rows * columns * 28; ++k) {
        points.push_back({rows, columns, k / 28 / columns, k / 28 % columns, k % 28 / 7, k % 7});
      }
    }
  }

  int64_t value(const Expr& e, const Point& point) const {
    return evaluate(e, [&](const Variable& variable) {
      return point.at(std::ranges::find(variables, variable) - variables.begin());
    });
  }

  Expr parse(std::string_view text) const {
    Scope scope;
    for (const Variable& variable : variables) scope.emplace(variable.name(), variable);
    Scanner scanner(text);
    Expr e = parse_expr(scanner, scope);
    if (!scanner.at_end()) scanner.refuse("expected the end");
    return e;
  }
};

/// An expression tree, as the algebra builds it and as plain integer arithmetic computes it.
struct Formula {
  Expr built;
  std::vector<int64_t> values;  ///< At each point of the space.
  std::string text;             ///< Before any simplification.
};

/// Random formulas. A seed gives the same ones with every compiler.
class Formulas : public Space {
 public:
  explicit Formulas(uint32_t seed) : random_(seed) {}

  int64_t between(int64_t low, int64_t high) { return low + random_() % (high - low + 1); }

  /// Like an offset: mostly sums of scaled digits, which is where the simplifier has the most rules.
  Formula offset(int depth) {
    if (depth == 0) return leaf();
    const Formula x = offset(depth - 1);
    switch (between(0, 3)) {
      case 0:
        return quotient(x, divisor());
      case 1:
        return remainder(x, divisor());
      default:
        const Formula scaled = times(x, divisor());
        return plus(scaled, offset(between(0, depth - 1)));
    }
  }

  /// Uses every operator.
  Formula any(int depth) {
    if (depth == 0) return leaf();
    const Formula x = any(depth - 1);
    const Formula y = any(between(0, depth - 1));
    switch (between(0, 10)) {
      case 0:
        return plus(x, y);
      case 1:
        return combine("({} - {})", x, y, [](const auto& p, const auto& q) { return p - q; });
      case 2:
        return times(x, leaf());
      case 3:
        return quotient(x, divisor());
      case 4:
        return remainder(x, divisor());
      case 5:
        return combine("min({}, {})", x, y, [](const auto& p, const auto& q) { return least(p, q); });
      case 6:
        return combine("max({}, {})", x, y, [](const auto& p, const auto& q) { return most(p, q); });
      case 7:
        return combine("xor({}, {})", x, y, [](const auto& p, const auto& q) { return p ^ q; });
      case 8:
        return selection(x, y, any(depth - 1));
      case 9:
        return table(x);
      default:
        return offset(depth);
    }
  }

  /// Positive at every point.
  Formula divisor() {
    Formula factor = constant(std::array{1, 2, 2, 3, 4, 4, 6, 8, 12, 16}[between(0, 9)]);
    switch (between(0, 7)) {
      case 0:
        return variable(between(0, 1));
      case 1:
        return times(variable(between(0, 1)), factor);
      case 2:
        return between(0, 1) ? times(variable(0), variable(1)) : plus(variable(0), factor);
      default:
        return factor;
    }
  }

 private:
  static int64_t least(int64_t p, int64_t q) { return std::min(p, q); }
  static int64_t most(int64_t p, int64_t q) { return std::max(p, q); }
  static Expr least(const Expr& p, const Expr& q) { return min(p, q); }
  static Expr most(const Expr& p, const Expr& q) { return max(p, q); }

  template <class Build, class Compute>
  static Formula combine(std::string_view format, const Formula& x, const Formula& y, const Build& build,
                         const Compute& compute) {
    Formula result{build(x.built, y.built), x.values, fmt::format(fmt::runtime(format), x.text, y.text)};
    std::ranges::transform(x.values, y.values, result.values.begin(), compute);
    return result;
  }

  static Formula combine(std::string_view format, const Formula& x, const Formula& y, const auto& both) {
    return combine(format, x, y, both, both);
  }

  static Formula plus(const Formula& x, const Formula& y) { return combine("({} + {})", x, y, std::plus()); }
  static Formula times(const Formula& x, const Formula& y) {
    return combine("({} * {})", x, y, std::multiplies());
  }
  static Formula quotient(const Formula& x, const Formula& y) {
    return combine("({} / {})", x, y, std::divides(), floor_div);
  }
  static Formula remainder(const Formula& x, const Formula& y) {
    return combine("({} % {})", x, y, std::modulus(), floor_mod);
  }

  static Formula selection(const Formula& test, const Formula& x, const Formula& y) {
    Formula result{select(test.built, x.built, y.built), x.values,
                   fmt::format("select({}, {}, {})", test.text, x.text, y.text)};
    for (size_t k = 0; k < test.values.size(); ++k) {
      if (test.values[k] < 0) result.values[k] = y.values[k];
    }
    return result;
  }

  Formula table(const Formula& position) {
    std::vector<int64_t> entries(between(1, 6));
    for (int64_t& entry : entries) entry = between(-5, 9);
    Formula result{lookup(entries, position.built), position.values,
                   fmt::format("lookup([{}], {})", join(entries), position.text)};
    for (int64_t& value : result.values) value = entries[std::clamp<int64_t>(value, 0, entries.size() - 1)];
    return result;
  }

  Formula constant(int64_t value) const {
    return {value, std::vector(points.size(), value), std::to_string(value)};
  }

  Formula variable(size_t which) const {
    Formula result{variables[which], {}, variables[which].name()};
    for (const Point& point : points) result.values.push_back(point[which]);
    return result;
  }

  Formula leaf() { return between(0, 3) == 0 ? constant(between(-9, 9)) : variable(between(0, 5)); }

  std::mt19937 random_;
};

}  // namespace intarsia::index
