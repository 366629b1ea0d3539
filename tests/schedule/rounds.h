#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "intarsia/options.h"
#include "schedule/families.h"

namespace intarsia::test {

/// The precision promise, as `is_close` takes it.
inline constexpr double kTolerance = 1e-4;

/// A test that runs once for each family.
class FamilyTest : public testing::TestWithParam<size_t> {
 public:
  static auto all() { return testing::Range(size_t{0}, families().size()); }
  static std::string name(const testing::TestParamInfo<size_t>& family) {
    return std::string(families()[family.param].name);
  }

 protected:
  /// Calls `body` on the samples of `rounds` seeds. A failure, an exception or a crash inside it is reported
  /// with the seed and the graph.
  ///
  /// INTARSIA_FUZZ_ROUNDS replaces `rounds`, and INTARSIA_FUZZ_SEED sets the first seed.
  static void for_each_sample(int rounds, int64_t most_work,
                              const std::function<void(const Sample&, uint64_t seed)>& body);
};

/// Options for one of two targets and with one of the optimisations off, all of which consecutive seeds
/// visit.
CompileOptions without_one_optimization(uint64_t seed);

/// For a trace.
std::string describe(const CompileOptions& options, const Tensors& inputs);

}  // namespace intarsia::test
