// Where the importer puts the layouts that a caller demands, and which it refuses.

#include "ir/verify.h"
#include "onnx/models.h"
#include "support/error.h"

namespace intarsia::onnx {
namespace {

using namespace fixtures;
using testing::ElementsAre;
using testing::IsEmpty;

/// y = Clip(Conv(x, w), low), with a free batch.
struct Network : TestModel {
  Network() {
    input("x", {-1, 3, 5, 5});
    input("w", {6, 3, 1, 1});
    input("low", {});
    node("Conv", {"x", "w"}, "a").set_name("conv");
    node("Clip", {"a", "low"}).set_name("clip");
  }

  /// Each pin as "KIND LAYOUT OP", by the op that it wraps.
  Names pins(const ImportOptions& options) const {
    const ir::Function graph = import(options).graph;
    verify(graph, graph::dialect());
    Names found;
    for (const ir::Value& pin : graph.find(graph::kPin)) {
      found.push_back(fmt::format("{} {} {}", pin->def->variants[pin->variant.as<size_t>()],
                                  pin->get<ir::Layout>().to_string(), pin->operand(0)->def->name));
    }
    return found;
  }
};

ImportOptions pinning(const std::string& op_type, const LayoutList& list) {
  return {.layouts = LayoutTable{{op_type, list}}};
}

TEST(Pins, WrapTheDataTheWeightAndTheResult) {
  const Network model;
  EXPECT_THAT(model.pins(pinning("Conv", {"NHWC", "OIHW4o", "ABCD8b"})),
              ElementsAre("operand ACDB input", "operand ABCD4a input", "result ABCD8b contract"));
  EXPECT_THAT(model.pins(pinning("Conv", {"", "HWIO"})), ElementsAre("operand CDBA input"));
  EXPECT_THAT(model.pins(pinning("MaxPool", {"NHWC"})), IsEmpty());
}

TEST(Pins, TakeTheSecondOfTwoForTheOutputWhereThereIsNoWeight) {
  const Network model;
  const auto both = ElementsAre("operand ACDB contract", "result ABCD4b elementwise");
  EXPECT_THAT(model.pins(pinning("Clip", {"NHWC", "NCHW4c"})), both);
  EXPECT_THAT(model.pins(pinning("Clip", {"NHWC", "", "NCHW4c"})), both);
}

TEST(Pins, ComeFromAFunctionThatSeesEachNode) {
  Network model;
  add_attribute(*model.graph().mutable_node(0), "strides", {2, 1});
  std::vector<NodeInfo> seen;
  const auto choose = [&](const NodeInfo& node) {
    seen.push_back(node);
    return node.name == "clip" ? LayoutList{"NHWC"} : LayoutList();
  };
  EXPECT_THAT(model.pins({.layouts = choose}), ElementsAre("operand ACDB contract"));
  ASSERT_EQ(seen.size(), 2);
  EXPECT_EQ(seen[0].op_type, "Conv");
  EXPECT_EQ(seen[0].attributes.at("strides"), NodeInfo::Attribute(std::vector<int64_t>{2, 1}));
  EXPECT_THAT(seen[1].input_shapes, ElementsAre(NodeInfo::Shape{std::nullopt, 6, 3, 5}, NodeInfo::Shape()));
}

TEST(Pins, AreRefusedWhereTheyDoNotFit) {
  const Network model;
  for (const char* text :
       {"NHW", "NCDHW", "OHWI", "NHWCC", "nhwc", "NCHW4", "NCHWc", "NCHW0c", "NCHW-4c", "NCHW4d", "N4cCHW",
        "NCHW 4c", "NCHW8192c", "NCHW128c128h", "NCHW9223372036854775807c4c", "NCHW99999999999999999999c"}) {
    EXPECT_THAT(model.importing(pinning("Conv", {text})), refuses_with(R"(node "conv" (Conv): its data: )"))
        << text;
  }
  EXPECT_THAT(model.importing(pinning("Conv", {std::string(1 << 20, 'N')})),
              refuses_with("at most 64 characters"));
  EXPECT_THAT(model.importing(pinning("Conv", {"", "OI"})),
              refuses_with("each of OIHW or NCHW or ABCD once"));
  EXPECT_THAT(model.importing(pinning("Conv", {"", "", "", ""})), refuses_with("but got 4"));
  EXPECT_THAT(model.importing(pinning("conv", {"NHWC"})),
              refuses_with(R"("conv", which is not a known op type)"));
}

TEST(IoLayouts, StoreAnOutputWithZerosAsPadding) {
  TestModel model;
  model.weights("y", {1, 2, 3, 4, 5, 6}).set_dims(0, 2);
  model.graph().mutable_initializer(0)->add_dims(3);
  EXPECT_THAT(model.result({.io_layouts = {{"y", "CN"}}}), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(model.result({.io_layouts = {{"y", "CN2c"}}}), ElementsAre(1, 2, 4, 5, 3, 0, 6, 0));
}

TEST(IoLayouts, ReadAnInputAroundItsPadding) {
  TestModel model;
  model.input("x", {-1, 3});
  model.node("Identity", {"x"});
  const Tensor stored(ElementType::F32, {2, 2, 2});
  std::ranges::copy(Floats{1, 2, 4, 5, 3, 0, 6, 0}, stored.elements<float>().begin());
  const ir::Function graph = model.import({.io_layouts = {{"x", "CN2c"}}}).graph;
  EXPECT_THAT(floats(graph::evaluate(graph, std::vector{stored}).at(0)), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(model.importing({.io_layouts = {{"x", "NC2n"}}}),
              refuses_with(R"(input "x": its layout cuts axis 0)"));
}

}  // namespace
}  // namespace intarsia::onnx
