#include "intarsia/model.h"

#include <nlohmann/json.hpp>

#include "runtime/fixtures.h"

namespace intarsia {
namespace {

using namespace runtime::fixtures;
using ModelTest = WithFolder;

TEST_F(ModelTest, DescribesItsInputsAndOutputs) {
  const Model model(example_program(), 3);
  const TensorInfo input = model.inputs().at(0);
  EXPECT_EQ(input.name, "x");
  EXPECT_EQ(input.type, ElementType::F32);
  EXPECT_EQ(input.shape[0].size, std::nullopt);
  EXPECT_EQ(input.shape[0].name, "rows");
  EXPECT_EQ(input.shape[1].size, kWidth);
  EXPECT_EQ(model.outputs().at(0).name, "y");
  EXPECT_EQ(model.threads(), 3);
}

TEST_F(ModelTest, RunsAfterSavingAndLoading) {
  Model(example_program(), 1).save(folder_ / "saved");
  const Model model = load(folder_ / "saved", 2);
  const Tensor x = counting({40, kWidth});
  const std::vector<float> expected = example_result(x);
  EXPECT_EQ(values(model.run({{"x", x}}).at(0)), expected);
  model.run({{"x", x}}, {&x, 1});
  EXPECT_EQ(values(x), expected);
}

TEST_F(ModelTest, ProfileAddsTimesAndActualSizesToThePlan) {
  const Model model(example_program(), 1);
  const auto profile = nlohmann::json::parse(model.profile({{"x", counting({1000, kWidth})}}));
  const auto& kernels = profile.at("kernels");
  EXPECT_EQ(kernels.at(1).at("name"), "second");
  EXPECT_EQ(kernels.at(1).at("bytes"), 16'000);
  EXPECT_DOUBLE_EQ(profile.at("seconds"),
                   kernels.at(0).at("seconds").get<double>() + kernels.at(1).at("seconds").get<double>());
  EXPECT_THAT([&] { model.profile({{"x", counting({1, kWidth})}}, 0); },
              refuses_with("runs must be at least 1"));
}

TEST_F(ModelTest, CompileRefusesWhatIsNoOnnxModel) {
  Model(example_program(), 1).save(folder_ / "saved");
  const CompileOptions uncached = {.cache = false};
  EXPECT_THAT([&] { compile(folder_ / "saved", uncached); }, refuses_with("is a saved program"));
  EXPECT_THAT([&] { compile(folder_ / "absent.onnx", uncached); }, refuses_with("absent.onnx"));
}

}  // namespace
}  // namespace intarsia
