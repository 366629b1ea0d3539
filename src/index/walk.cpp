#include "index/walk.h"

#include <algorithm>

#include "index/tape.h"
#include "support/arithmetic.h"

namespace intarsia::index {
namespace {

/// A run of this length hides the cost of starting it. Among such axes the last is kindest to the cache.
constexpr int64_t kLongRun = 48;

/// The axis to run along, or a variable with one value if the expressions are affine in none.
Variable run_axis(const Variables& domain, const Exprs& exprs) {
  Variable best("none", 1);
  for (const Variable& axis : domain) {
    const bool is_affine = std::ranges::all_of(exprs, [&](const Expr& e) {
      const auto step = stride(e, axis);
      return step && step->is_constant();
    });
    if (is_affine && constant_value(axis.extent()) >= std::min(constant_value(best.extent()), kLongRun)) {
      best = axis;
    }
  }
  return best;
}

/// Narrows `steps` to where `start + step * slope >= 0`.
void clip(Range& steps, int64_t start, int64_t slope) {
  if (slope > 0) steps.low = std::max(steps.low, intarsia::ceil_div(-start, slope));
  if (slope < 0) steps.high = std::min(steps.high, floor_div(start, -slope));
  if (slope == 0 && start < 0) steps.high = -1;
}

}  // namespace

void walk(const IndexMap& map, const std::function<void(const Run&)>& visit) {
  if (product(extents(map.domain)) == 0) return;
  Exprs exprs = map.results;
  exprs.insert(exprs.end(), map.defined.conditions().begin(), map.defined.conditions().end());
  const Variable inner = run_axis(map.domain, exprs);

  Tape tape;
  std::vector<std::pair<Tape::Slot, int64_t>> counters;
  for (const Variable& axis : map.domain) {
    if (axis != inner) counters.emplace_back(tape.add_input(axis), constant_value(axis.extent()));
  }
  std::vector<Tape::Slot> starts;
  std::vector<int64_t> slopes;
  for (const Expr& e : exprs) {
    const Linear form = factor_out(e, inner.atom());
    starts.push_back(tape.add(form.rest));
    slopes.push_back(constant_value(form.slope));
  }

  const size_t count = map.results.size();
  const int64_t last_step = constant_value(inner.extent()) - 1;
  Run run{0, std::vector<int64_t>(count), {slopes.begin(), slopes.begin() + count}};
  for (bool more = true; more;) {
    tape.run();
    Range steps{0, last_step};
    for (size_t i = count; i < exprs.size(); ++i) clip(steps, tape[starts[i]], slopes[i]);
    run.length = steps.high - steps.low + 1;
    if (run.length > 0) {
      for (size_t i = 0; i < count; ++i) run.starts[i] = tape[starts[i]] + steps.low * slopes[i];
      visit(run);
    }
    more = false;
    for (auto counter = counters.rbegin(); !more && counter != counters.rend(); ++counter) {
      more = ++tape[counter->first] < counter->second;
      if (!more) tape[counter->first] = 0;
    }
  }
}

}  // namespace intarsia::index
