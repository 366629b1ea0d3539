#include "index/partition.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <ranges>

#include "support/arithmetic.h"
#include "support/text.h"

namespace intarsia::index {
namespace {

using Digit = Partition::Digit;
using Digits = std::vector<Digit>;

constexpr char kReplicaLetter = 'r';

int64_t count(std::span<const Digit> digits) {
  int64_t total = 1;
  for (const Digit& digit : digits) total *= digit.extent;
  return total;
}

Expr value_in(const Digit& digit, std::span<const Expr> point) {
  return point[digit.axis] / digit.weight % digit.extent;
}

/// `axis / divisor`
struct Quotient {
  int axis;
  int64_t divisor;
};

std::optional<Quotient> as_quotient(const Expr& subscript, std::span<const Variable> axes) {
  const AtomNode* atom = subscript.as_atom();
  const bool divides = atom && atom->kind == AtomKind::FloorDiv && atom->operands[1].is_constant();
  const auto axis = std::ranges::find(axes, divides ? atom->operands[0] : subscript,
                                      [](const Variable& v) { return Expr(v); });
  if (axis == axes.end()) return std::nullopt;
  return Quotient{static_cast<int>(axis - axes.begin()), divides ? atom->operands[1].constant_term() : 1};
}

/// Appends what is left of a digit once its axis is divided. The part that is lost becomes replicas.
bool add_divided(Digits& digits, const Digit& digit, int axis, int64_t divisor) {
  const int64_t lost = std::clamp<int64_t>(divisor / digit.weight, 1, digit.extent);
  const bool is_exact = lost == digit.extent ? divisor % (digit.weight * lost) == 0
                                             : digit.extent % lost == 0 && digit.weight * lost % divisor == 0;
  if (lost < digit.extent) digits.push_back({axis, digit.extent / lost, digit.weight * lost / divisor});
  if (lost > 1) digits.push_back({Partition::kReplica, lost});
  return is_exact;
}

}  // namespace

Partition Partition::parse(std::string_view text) {
  Partition partition;
  Digits* digits = &partition.threads;
  for (Scanner scanner(text); !scanner.at_end();) {
    if (scanner.accept("|")) {
      digits = &partition.registers;
      continue;
    }
    Digit digit{.extent = scanner.integer()};
    const std::string rest = scanner.word();
    digit.axis = rest.starts_with(kReplicaLetter) ? kReplica : rest[0] - 'a';
    std::from_chars(rest.data() + 1, rest.data() + rest.size(), digit.weight);
    digits->push_back(digit);
  }
  return partition;
}

std::string Partition::to_string() const {
  const auto show = [](const Digit& digit) {
    return digit.axis == kReplica ? fmt::format("{}{}", digit.extent, kReplicaLetter)
                                  : fmt::format("{}{:c}{}", digit.extent, 'a' + digit.axis, digit.weight);
  };
  return join(threads, " ", show) + " | " + join(registers, " ", show);
}

std::optional<Partition> Partition::fit(std::span<const int64_t> shape, const IndexMap& owner) {
  // Each axis is walked from its low digit up. A digit lasts while its steps move the owner evenly.
  std::array<std::multimap<int64_t, Digit, std::greater<>>, 2> found;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto moved = [&](int64_t position, size_t result) {
      return evaluate(owner.results[result],
                      [&](const Variable& v) { return v == owner.domain[axis] ? position : 0; });
    };
    for (int64_t weight = 1; weight < shape[axis];) {
      const size_t kind = moved(weight, 0) != 0 ? 0 : 1;
      Digit digit{axis + 1 == shape.size() ? kReplica : axis, 2, weight};
      const auto continues = [&](size_t result) {
        return moved(weight * digit.extent, result) == moved(weight, result) * digit.extent;
      };
      while (weight * digit.extent < shape[axis] && continues(0) && continues(1)) ++digit.extent;
      found[kind].emplace(moved(weight, kind), digit);
      weight *= digit.extent;
    }
  }
  Partition partition;
  partition.threads.append_range(std::views::values(found[0]));
  partition.registers.append_range(std::views::values(found[1]));
  if (std::ranges::contains(partition.registers, kReplica, &Digit::axis)) return std::nullopt;

  Exprs values;
  for (const Digit& digit : partition.threads)
    values.push_back(owner.domain[digit.axis == kReplica ? shape.size() - 1 : digit.axis] / digit.weight %
                     digit.extent);
  Expr thread;
  for (size_t i = 0; i < values.size(); ++i) thread = thread * partition.threads[i].extent + values[i];
  for (Digit& digit : partition.threads) digit.weight = digit.axis == kReplica ? 1 : digit.weight;
  return thread == owner.results[0] ? std::optional(partition) : std::nullopt;
}

int64_t Partition::thread_count() const { return count(threads); }

int64_t Partition::span(int axis) const {
  int64_t span = 1;
  for (const Digits* digits : {&threads, &registers}) {
    for (const Digit& digit : *digits) span *= digit.axis == axis ? digit.extent : 1;
  }
  return span;
}

Exprs Partition::register_shape(std::span<const Expr> shape) const {
  Exprs extents;
  for (const Expr& extent : shape)
    extents.push_back(ceil_div(extent, span(static_cast<int>(extents.size()))));
  for (const Digit& digit : registers) extents.emplace_back(digit.extent);
  return extents;
}

Exprs Partition::element(const Expr& thread, std::span<const Expr> digits) const {
  Exprs point(digits.size() - registers.size());
  for (int axis = 0; axis < point.size(); ++axis) point[axis] = digits[axis] * span(axis);
  for (size_t i = 0; i < registers.size(); ++i)
    point[registers[i].axis] += digits[point.size() + i] * registers[i].weight;
  for (size_t i = 0; i < threads.size(); ++i) {
    if (threads[i].axis != kReplica) point[threads[i].axis] += thread_digit(thread, i) * threads[i].weight;
  }
  return point;
}

Exprs Partition::register_of(std::span<const Expr> point) const {
  Exprs digits;
  for (const Expr& position : point) digits.push_back(position / span(static_cast<int>(digits.size())));
  for (const Digit& digit : registers) digits.push_back(value_in(digit, point));
  return digits;
}

bool Partition::holds(const Expr& thread, std::span<const Expr> point) const {
  for (size_t i = 0; i < threads.size(); ++i) {
    if (threads[i].axis != kReplica && value_in(threads[i], point) != thread_digit(thread, i)) return false;
  }
  return true;
}

Expr Partition::thread_digit(const Expr& thread, size_t position) const {
  return thread / count(std::span(threads).subspan(position + 1)) % threads[position].extent;
}

Predicate Partition::is_first_replica(const Expr& thread) const {
  Predicate first;
  for (size_t i = 0; i < threads.size(); ++i)
    first.require(threads[i].axis == kReplica ? -thread_digit(thread, i) : 0);
  return first;
}

std::optional<Partition> Partition::project(std::span<const Variable> axes,
                                            std::span<const Expr> subscripts) const {
  std::map<int, Quotient> targets;
  for (int axis = 0; axis < subscripts.size(); ++axis) {
    if (subscripts[axis].is_constant()) continue;
    const auto quotient = as_quotient(subscripts[axis], axes);
    if (!quotient || span(quotient->axis) % quotient->divisor != 0 ||
        !targets.emplace(quotient->axis, Quotient{axis, quotient->divisor}).second)
      return std::nullopt;
  }
  Partition result;
  for (const auto& [from, to] :
       {std::pair(&threads, &result.threads), std::pair(&registers, &result.registers)}) {
    for (const Digit& digit : *from) {
      const auto target = targets.find(digit.axis);
      if (target == targets.end()) {
        to->push_back({kReplica, digit.extent});
      } else if (!add_divided(*to, digit, target->second.axis, target->second.divisor)) {
        return std::nullopt;
      }
    }
  }
  std::erase_if(result.registers, [](const Digit& digit) { return digit.axis == kReplica; });
  return result;
}

}  // namespace intarsia::index
