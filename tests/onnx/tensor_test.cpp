// The forms in which a file holds a tensor, external data among them.

#include "onnx/models.h"

namespace intarsia::onnx {
namespace {

namespace fs = std::filesystem;
using namespace fixtures;
using runtime::fixtures::write_text;
using testing::ElementsAre;

Tensor import_pair(TensorProto tensor, int data_type) {
  tensor.set_data_type(data_type);
  tensor.add_dims(2);
  return import_tensor(as_bytes(tensor.SerializeAsString()));
}

template <class T>
std::vector<T> elements(const Tensor& tensor) {
  return {tensor.elements<T>().begin(), tensor.elements<T>().end()};
}

TEST(ImportTensor, ReadsTheFieldOfItsType) {
  TensorProto tensor;
  for (const int value : {-2, 0}) {
    tensor.add_int32_data(value);
    tensor.add_int64_data(value + 1);
    tensor.add_uint64_data(value + 5);
    tensor.add_float_data(static_cast<float>(value) + 0.5F);
    tensor.add_double_data(value + 0.25);
  }
  EXPECT_THAT(elements<int8_t>(import_pair(tensor, TensorProto::INT8)), ElementsAre(-2, 0));
  EXPECT_THAT(elements<uint8_t>(import_pair(tensor, TensorProto::BOOL)), ElementsAre(1, 0));
  EXPECT_THAT(elements<int64_t>(import_pair(tensor, TensorProto::INT64)), ElementsAre(-1, 1));
  EXPECT_THAT(elements<uint32_t>(import_pair(tensor, TensorProto::UINT32)), ElementsAre(3, 5));
  EXPECT_THAT(elements<float>(import_pair(tensor, TensorProto::FLOAT)), ElementsAre(-1.5, 0.5));
  EXPECT_THAT(elements<double>(import_pair(tensor, TensorProto::DOUBLE)), ElementsAre(-1.75, 0.25));
  EXPECT_THAT([&] { import_pair(tensor, TensorProto::BFLOAT16); }, refuses_with<Unsupported>("bfloat16"));
}

/// A model whose output is two floats of external data.
class ExternalFile : public runtime::fixtures::WithFolder {
 protected:
  using Entries = std::map<std::string, std::string>;

  static TestModel model(const Entries& entries) {
    TestModel model;
    TensorProto& tensor = model.weights("y", {0, 0});
    tensor.clear_raw_data();
    tensor.set_data_location(TensorProto::EXTERNAL);
    for (const auto& [key, value] : entries) {
      auto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return model;
  }

  void SetUp() override {
    WithFolder::SetUp();
    write_text(folder_ / "model/net.onnx", "");
    write_data("model/data");
    write_data("outside");
  }

  void write_data(const fs::path& name) const { write_text(folder_ / name, raw_bytes({1, 2, 3})); }

  void link(const fs::path& name, const fs::path& target) const {
    fs::create_directories((folder_ / name).parent_path());
    fs::create_symlink(folder_ / target, folder_ / name);
  }

  Floats read(const Entries& entries, const fs::path& path = "model/net.onnx") const {
    return model(entries).result({.path = folder_ / path});
  }

  auto reading(const Entries& entries) const {
    return [=, this] { read(entries); };
  }
};

TEST_F(ExternalFile, IsReadAtItsOffset) {
  EXPECT_THAT(read({{"location", "data"}}), ElementsAre(1, 2));
  EXPECT_THAT(read({{"location", "./data"}, {"offset", "4"}, {"length", "8"}}), ElementsAre(2, 3));
}

TEST_F(ExternalFile, IsListedByItsNameInTheModel) {
  write_data("model/parts/0");
  const ImportedModel imported =
      model({{"location", "parts/0"}}).import({.path = folder_ / "model/net.onnx"});
  EXPECT_THAT(imported.external_files, ElementsAre("parts/0"));
}

TEST_F(ExternalFile, NeedsThePathOfTheModel) {
  EXPECT_THAT(model({{"location", "data"}}).importing(), refuses_with("given by its path"));
}

TEST_F(ExternalFile, MustBeAllThere) {
  EXPECT_THAT(reading({}), refuses_with("no location"));
  EXPECT_THAT(reading({{"location", "gone"}}),
              refuses_with(R"(initialiser "y": external data "gone": No such file)"));
  EXPECT_THAT(reading({{"location", "."}}), refuses_with("not a regular file"));
  EXPECT_THAT(reading({{"location", "data"}, {"offset", "8"}}), refuses_with("has 12 bytes, too few"));
  EXPECT_THAT(reading({{"location", "data"}, {"offset", "18446744073709551615"}}), refuses_with("too few"));
  EXPECT_THAT(reading({{"location", "data"}, {"offset", "-4"}}), refuses_with(R"(the offset is "-4")"));
  EXPECT_THAT(reading({{"location", "data"}, {"length", "12"}}), refuses_with("needs 8 bytes, and has 12"));
}

TEST_F(ExternalFile, StaysInTheFolderOfTheModel) {
  link("model/link", "outside");
  link("model/up", ".");
  write_data("model-2/data");
  link("model/sibling", "model-2/data");
  for (const fs::path& location :
       std::vector<fs::path>{"../outside", folder_ / "outside", "link", "up/outside", "sibling"}) {
    EXPECT_THAT(reading({{"location", location}}), refuses_with("the model's folder")) << location;
  }
}

TEST_F(ExternalFile, MayBeLinkedAlongWithTheModel) {
  link("links/net.onnx", "model/net.onnx");
  link("links/data", "model/data");
  EXPECT_THAT(read({{"location", "data"}}, "links/net.onnx"), ElementsAre(1, 2));
}

TEST_F(ExternalFile, MayLieInTheBlobsOfAHubCache) {
  const fs::path snapshot = "hub/repository/snapshots/revision/onnx";
  write_text(folder_ / "hub/blobs/aa/model", "");
  write_data("hub/blobs/bb/shared");
  write_data("hub/repository/blobs/own");
  link(snapshot / "net.onnx", "hub/blobs/aa/model");
  link(snapshot / "shared", "hub/blobs/bb/shared");
  link(snapshot / "own", "hub/repository/blobs/own");
  link(snapshot / "stray", "outside");
  EXPECT_THAT(read({{"location", "shared"}}, snapshot / "net.onnx"), ElementsAre(1, 2));
  EXPECT_THAT(read({{"location", "own"}}, snapshot / "net.onnx"), ElementsAre(1, 2));
  EXPECT_THROW(read({{"location", "stray"}}, snapshot / "net.onnx"), InvalidInput);
}

}  // namespace
}  // namespace intarsia::onnx
