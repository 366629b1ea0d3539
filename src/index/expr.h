#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

/// Integer expressions over variables with known ranges. Sizes, subscripts, layouts and loop bounds are all
/// made of them.
///
/// An expression is a polynomial whose unknowns are atoms: variables, and the operations that are not
/// polynomial (division, remainder, min, max, select, xor, look-up). Every operator simplifies as it builds,
/// using the variables' ranges, so a question about an access is answered by building it and looking.
///
/// For example, NCHW16c keeps channel `c` of a 7x7 image at `c / 16 * 784 + c % 16`. A loop that takes eight
/// channels at a time has `c = t * 8 + l` with `l < 8`, and the offset becomes
///
///     (t / 2) * 784 + (t % 2) * 8 + l
///
/// in which `l` stands alone, with a coefficient of 1: the eight lanes are consecutive.
///
/// Equal expressions have equal values. The converse holds for polynomials, and is a best effort beyond.
namespace intarsia::index {

/// Both ends are included.
struct Range {
  int64_t low = 0, high = 0;
};

struct AtomNode;
using Atom = std::shared_ptr<const AtomNode>;

struct Term {
  int64_t coefficient;
  std::vector<Atom> factors;  ///< In canonical order, and never empty.
};

/// An immutable value, cheap to copy. Arithmetic that overflows 64 bits throws InvalidInput.
class Expr {
 public:
  Expr(int64_t constant = 0) : constant_(constant) {}
  explicit Expr(Atom atom) : Expr(0, {Term{1, {std::move(atom)}}}) {}
  /// The sum of a constant and terms in any order.
  Expr(int64_t constant, std::vector<Term> terms);

  int64_t constant_term() const { return constant_; }
  std::span<const Term> terms() const;
  bool is_constant() const { return !sum_; }
  std::optional<int64_t> as_constant() const { return sum_ ? std::nullopt : std::optional(constant_); }
  /// The atom, if the expression is nothing else.
  const AtomNode* as_atom() const;
  /// Holds every value that the expression takes, and perhaps more.
  Range range() const;
  uint64_t hash() const;
  /// The number of atoms, counting a shared one at each use. Printing and most queries take as long, so
  /// whatever nests expressions again and again has to watch it.
  int64_t weight() const;

  /// Compares structure, not values: the order is only good for containers.
  friend std::strong_ordering operator<=>(const Expr& a, const Expr& b);
  friend bool operator==(const Expr& a, const Expr& b) { return (a <=> b) == 0; }

 private:
  struct Sum;
  int64_t constant_;
  std::shared_ptr<const Sum> sum_;
};

enum class AtomKind : uint8_t { Variable, FloorDiv, Mod, Min, Max, Select, Xor, Lookup };

struct AtomNode {
  AtomKind kind;
  /// The arguments of the function that built the atom. A variable has one, its extent.
  std::vector<Expr> operands;
  Range range;
  std::string name;            ///< Of a variable.
  std::vector<int64_t> table;  ///< Of a look-up.
  Expr quotient;               ///< Of a remainder: what it recombines with.
  uint64_t hash = 0;
  int depth = 0;  ///< Above that of every atom in the operands.
  int64_t weight = 1;
};

/// Completes a node, and simplifies nothing.
Atom make_atom(AtomNode node);
std::strong_ordering compare(const Atom& a, const Atom& b);

/// Ranges over [0, extent). Two variables are the same if their names and extents are.
class Variable {
 public:
  Variable(std::string name, const Expr& extent);
  explicit Variable(Atom atom) : atom_(std::move(atom)) {}

  /// A size that is known only at run time.
  static Variable size(std::string name) { return {std::move(name), kLargestSize + 1}; }
  static constexpr int64_t kLargestSize = int64_t{1} << 48;

  const std::string& name() const { return atom_->name; }
  const Expr& extent() const { return atom_->operands[0]; }
  const Atom& atom() const { return atom_; }

  /// A variable with only one value is the constant 0.
  operator Expr() const { return atom_->range.high == 0 ? Expr(0) : Expr(atom_); }

  friend std::strong_ordering operator<=>(const Variable& a, const Variable& b) {
    return compare(a.atom_, b.atom_);
  }
  friend bool operator==(const Variable& a, const Variable& b) { return (a <=> b) == 0; }

 private:
  Atom atom_;
};

using Exprs = std::vector<Expr>;
using Variables = std::vector<Variable>;

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);
Expr operator*(const Expr& a, const Expr& b);
inline Expr& operator+=(Expr& a, const Expr& b) { return a = a + b; }
inline Expr& operator*=(Expr& a, const Expr& b) { return a = a * b; }
Expr product(std::span<const Expr> factors);

/// Division rounds down. The divisor is a positive constant or a size. Where a size is 0 the tensor that it
/// belongs to is empty, and the results are unspecified but never trap.
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
inline Expr ceil_div(const Expr& a, const Expr& b) { return (a + b - 1) / b; }

Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
/// `test >= 0 ? a : b`
Expr select(const Expr& test, const Expr& a, const Expr& b);
/// `choices[position]`
Expr pick(std::span<const Expr> choices, const Expr& position);
Expr operator^(const Expr& a, const Expr& b);
/// `table[position]`. A position past either end reads that end.
Expr lookup(std::vector<int64_t> table, const Expr& position);

/// At least 0 exactly when `a` equals `b`.
inline Expr equality(const Expr& a, const Expr& b) { return min(a - b, b - a); }

/// True only if `e >= 0` for all values of the variables. False may also mean that no proof was found.
bool provably_nonnegative(const Expr& e);
inline bool provably_within(const Expr& e, const Expr& extent) {
  return provably_nonnegative(e) && provably_nonnegative(extent - 1 - e);
}

/// `slope * atom + rest`
struct Linear {
  Expr slope, rest;
};

/// Takes one factor of `atom` out of the terms that have it. It may remain in both parts: as a second factor,
/// or inside other atoms.
Linear factor_out(const Expr& e, const Atom& atom);

/// How much `e` grows when `variable` grows by one, if that does not depend on `variable`.
std::optional<Expr> stride(const Expr& e, const Variable& variable);

/// The largest power of two, up to 2^32, that visibly divides every value of `e`.
int64_t alignment(const Expr& e);

bool depends_on(const Expr& e, const Variable& variable);
bool depends_on(std::span<const Expr> exprs, const Variable& variable);

/// Adds the variables of `e` that are not in `found` yet. Does not look into their extents.
void collect_variables(const Expr& e, Variables& found);

/// Replaces variables by expressions, all at once. Each value must lie in its variable's range wherever the
/// result is used, since the expression was simplified for that range.
class Substitution {
 public:
  Substitution() = default;
  Substitution(std::span<const Variable> variables, std::span<const Expr> values);
  Substitution(const Variable& variable, Expr value) { set(variable, std::move(value)); }

  void set(const Variable& variable, Expr value);
  void erase(const Variable& variable);
  bool empty() const { return entries_.empty(); }

  Expr operator()(const Expr& e) const;
  Exprs operator()(std::span<const Expr> exprs) const;

 private:
  std::optional<Expr> replace(const Atom& atom) const;

  std::vector<std::pair<Variable, Expr>> entries_;
};

/// The value of `e` where each variable has the one that `value_of` gives.
int64_t evaluate(const Expr& e, const std::function<int64_t(const Variable&)>& value_of);

/// The value of an expression that has to be constant.
int64_t constant_value(const Expr& e);
std::vector<int64_t> constant_values(std::span<const Expr> exprs);

}  // namespace intarsia::index
