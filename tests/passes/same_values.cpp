#include "passes/same_values.h"

#include <array>

#include "common/random.h"
#include "common/simulation.h"
#include "common/targets.h"

namespace intarsia::test {
namespace {

constexpr double kTolerance = 1e-5;
constexpr std::array<int64_t, 5> kSizeValues{0, 1, 2, 5, 11};

/// Calls `body` with the arguments of each combination of sizes that meets the function's requirements.
void for_each_call(const ir::Function& function,
                   const std::function<void(const Tensors&, const index::Substitution& sizes)>& body) {
  Random random(1);
  size_t combinations = 1;
  for (const ir::Size& size : function.sizes) combinations *= size.value ? 1 : kSizeValues.size();
  int calls = 0;
  for (size_t combination = 0; combination < combinations; ++combination) {
    size_t rest = combination;
    std::string trace = "sizes:";
    const index::Substitution sizes = function.bind_sizes([&](const ir::Size& size) {
      const int64_t value = kSizeValues[std::exchange(rest, rest / kSizeValues.size()) % kSizeValues.size()];
      trace += fmt::format(" {} = {}", size.symbol.name(), value);
      return value;
    });
    const auto is_met = [&](const ir::Requirement& rule) { return constant_value(sizes(rule.holds)) >= 0; };
    if (!std::ranges::all_of(function.requirements, is_met)) continue;

    Tensors arguments;
    for (const ir::Value& op : function.body) {
      if (!op->is(graph::kInput) && !kernel::is_argument(*op)) continue;
      const std::vector<int64_t> shape = constant_values(
          sizes(op->is(graph::kInput) ? op->shape() : op->get<ir::Layout>().stored_shape(op->shape())));
      arguments.push_back(op->element() == ElementType::I64 ? random.integers(op->element(), shape, 0, 3)
                                                            : random.tensor(op->element(), shape));
    }
    SCOPED_TRACE(trace);
    body(arguments, sizes);
    ++calls;
  }
  EXPECT_GT(calls, 0) << "no sizes meet the requirements";
}

}  // namespace

void expect_same_outputs(const ir::Function& before, const ir::Function& after) {
  for_each_call(before, [&](const Tensors& inputs, const index::Substitution&) {
    EXPECT_TRUE(are_close(graph::evaluate(after, inputs), graph::evaluate(before, inputs), kTolerance));
  });
}

void expect_same_stores(const ir::Function& before, const ir::Function& after) {
  for_each_call(before, [&](const Tensors& arguments, const index::Substitution& sizes) {
    const Launch launch(before, arguments, sizes);
    EXPECT_TRUE(are_close(launch.simulate(after), launch.simulate(before), kTolerance));
  });
}

void expect_same_values(const ir::Function& graph, const plan::Plan& plan) {
  expect_same_outputs(graph, plan.graph);
  for_each_call(graph, [&](const Tensors& inputs, const index::Substitution&) {
    EXPECT_TRUE(are_close(simulate_plan(plan, cpu_of("cpu:avx2"), inputs), graph::evaluate(graph, inputs),
                          kTolerance));
  });
}

}  // namespace intarsia::test
