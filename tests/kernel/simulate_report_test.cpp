#include "driver/simulation_report.h"
#include "kernel/simulator_fixture.h"

namespace intarsia::test {
namespace {

using kernel::MemorySpace;
using kernel::Traffic;

constexpr ThreadedKernel kWarp{.threads = 32, .blocks = 1};

/// The bank conflicts of a warp whose threads each load `lanes` elements of a type from `subscript`.
int64_t conflicts(std::string_view type, int lanes, std::string_view subscript) {
  return kWarp
      .run(fmt::format(R"(%s: {0}[2048] = buffer.shared {{"A"}}
                          %v: {0}[{1}] = load.{3} (l < {1}) %s[{2} + l])",
                       type, lanes, subscript, lanes > 1 ? "contiguous" : "gather"))
      .report.bank_conflicts();
}

TEST(SimulationReport, CountsBankConflicts) {
  EXPECT_EQ(conflicts("f32", 1, "t"), 0);
  EXPECT_EQ(conflicts("f32", 1, "t * 2"), 1);
  EXPECT_EQ(conflicts("f32", 1, "t * 32"), 31);
  EXPECT_EQ(conflicts("f32", 1, "t * 33"), 0);
}

TEST(SimulationReport, BroadcastsAWord) {
  EXPECT_EQ(conflicts("f32", 1, "0"), 0);
  EXPECT_EQ(conflicts("i8", 1, "t"), 0);
  EXPECT_EQ(conflicts("f32", 1, "t % 2 * 32"), 1);
}

TEST(SimulationReport, ServesWideAccessesByPartsOfAWarp) {
  EXPECT_EQ(conflicts("f32", 2, "t * 2"), 0);
  EXPECT_EQ(conflicts("f32", 2, "t * 4"), 2);
  EXPECT_EQ(conflicts("f16", 8, "t * 8"), 0);
  EXPECT_EQ(conflicts("f16", 8, "t * 64"), 4 * 7);
}

TEST(SimulationReport, CountsEachLoadedMatrix) {
  const auto conflicts_of_rows = [](const std::string& subscript) {
    return kWarp
        .run(R"(%s: f16[2048] = buffer.shared {"A"} %r: f16[4] = buffer.local {"A"}
                load_matrices.plain %r[0], %s[)" +
             subscript + "] {2}")
        .report.bank_conflicts();
  };
  EXPECT_EQ(conflicts_of_rows("t * 64"), 2 * 7);
  EXPECT_EQ(conflicts_of_rows("t * 64 + t % 8 * 8"), 0);
}

TEST(SimulationReport, CountsSectorsByLine) {
  const auto lines = ThreadedKernel(64, 2)
                         .run(R"(
      %a: i32 = load.scalar %x[t] from "k.py:1"
      %b: i32 = load.scalar %x[t + 1] from "k.py:2"
      %few: bool = test {2 >= t}
      %c: i32 = load.scalar %x[t * 8], %few from "k.py:3"
      %d: i32[2] = load.gather (l < 2) %x[t + l * 64] from "k.py:4")")
                         .report.lines;
  EXPECT_EQ(lines.at({"k.py:1", MemorySpace::Global}), Traffic(4, 0, 16));
  EXPECT_EQ(lines.at({"k.py:2", MemorySpace::Global}), Traffic(4, 0, 20));
  EXPECT_EQ(lines.at({"k.py:3", MemorySpace::Global}), Traffic(2, 0, 6));
  EXPECT_EQ(lines.at({"k.py:4", MemorySpace::Global}), Traffic(8, 0, 32));
}

TEST(SimulationReport, AddsUpAndPrintsAsJson) {
  const std::string copy = R"(
      %s: i32[1024] = buffer.shared {"A"}
      async.copies { copy_async (l < 4) %s[t * 8 + l], %x[t * 4 + l] from "k.py:2" }
      barrier)";
  kernel::SimulationReport report = kWarp.run(copy).report;
  report += kWarp.run(copy).report;
  EXPECT_EQ(driver::to_json(report),
            R"({"bank_conflicts":8,"barriers":2,"mma":0,"lines":[)"
            R"({"line":"k.py:2","memory":"global","accesses":2,"bank_conflicts":0,"sectors":32},)"
            R"({"line":"k.py:2","memory":"shared","accesses":2,"bank_conflicts":8,"sectors":0}]})");
}

}  // namespace
}  // namespace intarsia::test
