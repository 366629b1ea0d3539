// Runs the files `<pass>/<case>.ir` beside this one. Each holds a function, a line `---`, and the text that
// the pass makes of it. The values before and after must agree too, so INTARSIA_REFRESH=1, which rewrites the
// expected texts, cannot bless a wrong result.
//
// A case that starts with `# target NAME` is for the first pass of that name in the target's tile compiler.
// It also goes through all the later passes, since only a lowered kernel shows a missing barrier.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/targets.h"
#include "driver/tile_passes.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "kernel/ops.h"
#include "passes/same_values.h"
#include "support/error.h"

namespace intarsia::test {
namespace {

namespace fs = std::filesystem;

const fs::path kCases = fs::path(INTARSIA_TEST_DIR) / "passes";
constexpr std::string_view kSeparator = "---\n";
constexpr std::string_view kTargetPrefix = "# target ";

/// The steps of `driver::make_plan`. Each runs with the other turned off.
const std::set<std::string> kPlannerSteps{"assign-layouts", "fuse"};

std::map<std::string, driver::Pass> passes_by_name() {
  std::map<std::string, driver::Pass> passes;
  const std::vector<driver::Pass> graph_passes = driver::graph_passes(cpu_of("cpu:avx512-vnni"));
  for (const auto list : {std::span(graph_passes), driver::kernel_passes()}) {
    for (const driver::Pass& pass : list) passes.emplace(pass.name, pass);
  }
  return passes;
}

std::map<std::string, std::vector<driver::Pass>> tile_passes_by_target() {
  constexpr int64_t kMostStages = 4;
  return {{"cpu:avx2", driver::tile_passes(cpu_of("cpu:avx2"), kMostStages)},
          {"webgpu", driver::tile_passes(machine::webgpu(), kMostStages)},
          {"cuda:sm_80", driver::tile_passes(machine::cuda(80), kMostStages)}};
}

/// As `<pass>/<case>.ir`.
std::vector<std::string> find_cases() {
  std::vector<std::string> cases;
  for (const fs::path& path : fs::recursive_directory_iterator(kCases)) {
    if (path.extension() == ".ir") cases.push_back(path.lexically_relative(kCases).string());
  }
  std::ranges::sort(cases);
  return cases;
}

std::string run_planner(const std::string& step, const std::string& input) {
  const ir::Function graph = ir::parse(input, graph::dialect());
  CompileOptions options{.target = "cpu:avx2", .disable = kPlannerSteps};
  options.disable.erase(step);
  const plan::Plan plan = driver::make_plan(graph, options);
  expect_same_values(graph, plan);
  return to_string(plan);
}

std::string run_pass(const driver::Pass& pass, const std::string& input) {
  const bool is_kernel = input.contains("= buffer.");
  const ir::Dialect& dialect = is_kernel ? kernel::dialect() : graph::dialect();
  const ir::Function before = ir::parse(input, dialect);
  const ir::Function after = pass.run(before);
  ir::verify(after, dialect);
  (is_kernel ? expect_same_stores : expect_same_outputs)(before, after);
  std::string text = to_string(after);
  EXPECT_EQ(to_string(ir::parse(text, dialect)), text) << "the result does not survive parsing";
  return text;
}

std::string run_tile_pass(const std::string& name, const std::string& input) {
  const std::string target = input.substr(kTargetPrefix.size(), input.find('\n') - kTargetPrefix.size());
  const std::vector<driver::Pass> passes = tile_passes_by_target().at(target);
  const auto pass = std::ranges::find(passes, name, &driver::Pass::name);
  check(pass != passes.end(), "{} has no pass {}", target, name);
  const ir::Function before = ir::parse(input, kernel::dialect());
  std::string text = run_pass(*pass, input);
  SCOPED_TRACE("after the later passes");
  expect_same_stores(before, driver::run_passes({pass, passes.end()}, before, kernel::dialect(), {}));
  return text;
}

std::string run_case(const std::string& name, const std::string& input) {
  if (kPlannerSteps.contains(name)) return run_planner(name, input);
  return input.starts_with(kTargetPrefix) ? run_tile_pass(name, input)
                                          : run_pass(passes_by_name().at(name), input);
}

using Pass = testing::TestWithParam<std::string>;

TEST_P(Pass, GivesTheExpectedTextAndKeepsValues) {
  const fs::path path = kCases / GetParam();
  const std::string text = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  const size_t cut = text.find(kSeparator);
  const std::string input = text.substr(0, cut);
  const std::string output = run_case(path.parent_path().filename().string(), input);

  if (std::getenv("INTARSIA_REFRESH") && !HasFailure()) {
    std::ofstream(path) << input << kSeparator << output;
  } else {
    EXPECT_EQ(cut == std::string::npos ? "" : text.substr(cut + kSeparator.size()), output);
  }
}

std::string case_name(const testing::TestParamInfo<std::string>& file) {
  std::string name = fs::path(file.param).replace_extension().string();
  std::ranges::replace_if(name, [](char letter) { return letter == '/' || letter == '-'; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(, Pass, testing::ValuesIn(find_cases()), case_name);

TEST(Passes, EachHasSeveralCases) {
  std::set<std::string> names = kPlannerSteps;
  for (const auto& [name, pass] : passes_by_name()) names.insert(name);
  for (const auto& [target, passes] : tile_passes_by_target()) {
    for (const driver::Pass& pass : passes) names.emplace(pass.name);
  }
  const std::vector<std::string> cases = find_cases();
  for (const std::string& name : names) {
    EXPECT_GE(
        std::ranges::count_if(cases, [&](const std::string& file) { return file.starts_with(name + "/"); }),
        2)
        << name;
  }
}

}  // namespace
}  // namespace intarsia::test
