// Files as exporters write them, files that are wrong, and what the errors say.

#include "ir/text.h"
#include "ir/verify.h"
#include "onnx/models.h"

namespace intarsia::onnx {
namespace {

using namespace fixtures;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Import : public testing::Test, protected TestModel {
 protected:
  Names input_types(const ImportOptions& options = {}) const {
    Names types;
    for (const ir::Value& input : import(options).graph.find(graph::kInput))
      types.push_back(to_string(input->type));
    return types;
  }
};

TEST_F(Import, SortsNodes) {
  node("Sub", {"square", "w"});
  node("Mul", {"w", "w"}, "square");
  weights("w", {2, 3});
  EXPECT_THAT(result(), ElementsAre(2, 6));
}

TEST_F(Import, KeepsUnusedInputsButNotThoseWithInitializers) {
  input("unused", {5});
  input("w", {2});
  weights("w", {2, 3});
  weights("unused weights", {1}).set_data_type(TensorProto::FLOAT16);
  node("Neg", {"w"});
  EXPECT_THAT(input_types(), ElementsAre("f32[5]"));
}

TEST_F(Import, IgnoresDeclaredOutputTypes) {
  weights("y", {2, 3});
  auto& declared = *graph().mutable_output(0)->mutable_type()->mutable_tensor_type();
  declared.mutable_shape()->add_dim()->set_dim_value(7);
  EXPECT_THAT(result(), ElementsAre(2, 3));
}

TEST_F(Import, GivesEachFreeAxisItsOwnSize) {
  auto& shape = *input("y", {-1, 0}).mutable_shape();
  shape.add_dim()->set_dim_param("n");
  shape.add_dim()->set_dim_param("n");
  shape.add_dim();
  EXPECT_THAT(input_types(), ElementsAre("f32[n0, 0, n1, n2, n3]"));
  EXPECT_EQ(import().graph.sizes.at(2).label, "n");
}

TEST_F(Import, FixesTheShapesThatTheCallerGives) {
  input("y", {-1, 3});
  const auto shapes = [](const std::string& name, const std::vector<int64_t>& shape) {
    return ImportOptions{.shapes = {{name, shape}}};
  };
  EXPECT_THAT(input_types(shapes("y", {5, 3})), ElementsAre("f32[5, 3]"));
  EXPECT_THAT(importing(shapes("y", {5, 4})),
              refuses_with(R"(input "y": the shape [5, 4] does not fit the model's [?, 3])"));
  EXPECT_THAT(importing(shapes("y", {5})), refuses_with("does not fit"));
  EXPECT_THAT(importing(shapes("y", {-5, 3})), refuses_with("-5 is not a possible size"));
  EXPECT_THAT(importing(shapes("z", {5, 3})), refuses_with(R"("z", but the model's inputs are: "y")"));
}

TEST_F(Import, NeedsAShapeForAnInputOfFreeRank) {
  input("y", {}).clear_shape();
  EXPECT_THAT(importing(), refuses_with<Unsupported>("its shape must be given"));
  EXPECT_THAT(input_types({.shapes = {{"y", {2}}}}), ElementsAre("f32[2]"));
}

TEST_F(Import, NamesTheNodeBehindEachOpAndRequirement) {
  input("a", {-1});
  input("b", {-1});
  node("Neg", {"a"}, "minus");
  node("Add", {"minus", "b"}).set_name("sum");
  const ir::Function imported = import().graph;
  const ir::Values ops = imported.find(graph::kElementwise);
  EXPECT_THAT(ops.at(0)->origins, ElementsAre("Neg:minus"));
  EXPECT_THAT(ops.at(1)->origins, ElementsAre("sum"));
  EXPECT_THAT(imported.requirements.at(0).message, testing::StartsWith(R"(node "sum" (Add): )"));
}

TEST_F(Import, ReportsAllThatIsUnsupportedTogether) {
  input("x", {2});
  input("half", {2}).set_elem_type(TensorProto::FLOAT16);
  node("Unheard", {"x"}, "a");
  node("Relu", {"a"}, "b");
  node("Relu", {"b"}, "c").set_domain("com.example");
  add_attribute(node("Neg", {"x"}, "d"), "twist", {1});
  input("sizes", {1}).set_elem_type(TensorProto::INT64);
  node("Reshape", {"x", "sizes"});
  EXPECT_THAT(
      importing(),
      testing::ThrowsMessage<Unsupported>(AllOf(
          HasSubstr(R"(input "half": the element type float16)"), HasSubstr(R"(node "Unheard:a" (Unheard))"),
          HasSubstr("(com.example.Relu)"), HasSubstr(R"((Neg): the attribute "twist")"),
          HasSubstr(R"((Reshape): its input "sizes" must be known)"), Not(HasSubstr("Relu:b")))));
}

TEST_F(Import, RefusesOpsetsThatItDoesNotKnow) {
  weights("y", {1});
  for (const int opset : {6, 1000}) {
    message.mutable_opset_import(0)->set_version(opset);
    EXPECT_THAT(importing(), refuses_with<Unsupported>("opset " + std::to_string(opset)));
  }
}

TEST_F(Import, RefusesMoreThanSixteenAxes) {
  input("x", std::vector<int64_t>(16, 1));
  integers("axes", {0});
  node("Unsqueeze", {"x", "axes"});
  EXPECT_THAT(importing(), refuses_with<Unsupported>("(Unsqueeze): a tensor has 17 axes"));
}

TEST(BadModel, GetsAnErrorThatSaysWhatIsWrong) {
  const std::vector<std::pair<std::string, std::function<void(TestModel&)>>> mistakes{
      {R"(nothing defines the output "y")", [](TestModel&) {}},
      {"has no outputs", [](TestModel& m) { m.graph().clear_output(); }},
      {R"((Neg): nothing defines its input "z")", [](TestModel& m) { m.node("Neg", {"z"}); }},
      {R"("x" is defined twice)", [](TestModel& m) { m.node("Neg", {"x"}, "x"); }},
      {"(Neg) depends on a cycle", [](TestModel& m) { m.node("Neg", {"y"}); }},
      {"(Add): input 1 is missing", [](TestModel& m) { m.node("Add", {"x", ""}); }},
      {R"((Neg): its input "x" is one too many)", [](TestModel& m) { m.node("Neg", {"x", "x"}); }},
      {R"((Concat): "axis" is missing)", [](TestModel& m) { m.node("Concat", {"x"}); }},
      {R"("axis" has the wrong type)",
       [](TestModel& m) { add_attribute(m.node("Concat", {"x"}), "axis", {0}); }},
      {"axis 2 is out of range",
       [](TestModel& m) { add_attribute(m.node("Transpose", {"x"}), "perm", {0, 2}); }},
      {"axis 1 is given twice",
       [](TestModel& m) { add_attribute(m.node("Transpose", {"x"}), "perm", {1, 1}); }},
      {"(MatMul): the inner sizes", [](TestModel& m) { m.node("MatMul", {"x", "x"}); }},
      {"must be a list of signed integers", [](TestModel& m) { m.node("Reshape", {"x", "x"}); }},
      {"(ConstantOfShape): a size overflows", [](TestModel& m) { m.node("ConstantOfShape", {"huge"}); }},
      {"needs 28 bytes, and has 4", [](TestModel& m) { m.weights("y", {1}).set_dims(0, 7); }},
      {"negative size", [](TestModel& m) { m.weights("y", {1}).set_dims(0, -1); }},
      {"0 is not an element type", [](TestModel& m) { m.weights("y", {1}).clear_data_type(); }},
  };
  for (const auto& [message, commit] : mistakes) {
    TestModel model;
    model.input("x", {2, 3});
    model.integers("huge", {int64_t{1} << 40, int64_t{1} << 40});
    commit(model);
    EXPECT_THAT(model.importing(), refuses_with(message));
  }
}

/// A file with a node from most families.
std::string network_file() {
  TestModel model;
  model.input("x", {-1, 2, 5});
  TensorProto& weights = model.weights("w", {1, 2, 3, 4, 5, 6});
  weights.set_dims(0, 1);
  weights.add_dims(2);
  weights.add_dims(3);
  model.integers("shape", {0, -1});
  model.integers("one", {1});
  add_attribute(model.node("Conv", {"x", "w"}, "a"), "pads", {1, 1});
  add_attribute(model.node("MaxPool", {"a"}, "b"), "kernel_shape", {2});
  model.node("Reshape", {"b", "shape"}, "c");
  model.node("Slice", {"c", "shape", "shape"}, "d");
  model.node("Gather", {"d", "one"}, "e");
  model.node("Softmax", {"e"});
  return model.message.SerializeAsString();
}

TEST(BadModel, IsRefusedWhereverItIsCutOff) {
  const std::string file = network_file();
  EXPECT_NO_THROW(import_model(as_bytes(file), {}));
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_THROW(import_model(as_bytes(file).first(size), {}), InvalidInput) << size << " bytes";
  }
}

TEST(BadModel, IsRefusedOrGivesAValidGraphWhateverByteIsDamaged) {
  const std::string file = network_file();
  int accepted = 0;
  int refused = 0;
  for (size_t position = 0; position < file.size(); ++position) {
    for (const int byte : {0, 1, 2, 3, 9, 0x7f, 0x80, 0xff}) {
      std::string damaged = file;
      damaged[position] = static_cast<char>(byte);
      try {
        verify(import_model(as_bytes(damaged), {}).graph, graph::dialect());
        ++accepted;
      } catch (const InvalidInput&) {
        ++refused;
      } catch (const Unsupported&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(accepted, 0);
  EXPECT_GT(refused, accepted);
}

}  // namespace
}  // namespace intarsia::onnx
