#include "onnx/tensor_loader.h"

#include <algorithm>
#include <charconv>
#include <fstream>

#include "support/arithmetic.h"
#include "support/text.h"

namespace intarsia::onnx {
namespace {

namespace fs = std::filesystem;

std::optional<uint64_t> find_number(const ExternalData& entries, const std::string& key) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return std::nullopt;
  const std::string& text = entry->second;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  check<InvalidInput>(error == std::errc() && end == text.data() + text.size(), "the {} is {}", key,
                      quote(text));
  return number;
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  check<InvalidInput>(!error, "{}", error.message());
  return real;
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// A hub's cache fills `CACHE/REPOSITORY/snapshots` with links into `CACHE/REPOSITORY/blobs` or
/// `CACHE/blobs`.
bool is_blob_of_snapshot(const fs::path& file, fs::path folder) {
  while (folder.has_relative_path() && folder.filename() != "snapshots") folder = folder.parent_path();
  const fs::path repository = folder.parent_path();
  return folder.has_relative_path() &&
         (lies_in(file, repository / "blobs") || lies_in(file, repository.parent_path() / "blobs"));
}

/// The real path of the file that a model calls `location`.
fs::path confine(const std::string& location, const fs::path& model) {
  const fs::path name = location;
  const bool is_plain =
      name.is_relative() && !std::ranges::contains(name, fs::path("..")) && !location.contains('\0');
  check<InvalidInput>(is_plain, "it must lie in the model's folder");
  const fs::path folder = real_path(model.has_parent_path() ? model.parent_path() : ".");
  fs::path file = real_path(folder / name);
  const bool is_beside_model = file.parent_path() == real_path(model).parent_path();
  check<InvalidInput>(lies_in(file, folder) || is_beside_model || is_blob_of_snapshot(file, folder),
                      "it is a link that leaves the model's folder");
  return file;
}

Tensor read_tensor(const Tensor& outline, const fs::path& file, uint64_t offset) {
  const uint64_t length = byte_size(outline.type(), outline.size());
  std::error_code error;
  const uint64_t file_size = fs::file_size(file, error);
  check<InvalidInput>(!error, "it is not a regular file");
  check<InvalidInput>(offset <= file_size && length <= file_size - offset,
                      "it has {} bytes, too few for {} at offset {}", file_size, length, offset);
  Tensor tensor(outline.type(), outline.shape());
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  stream.read(static_cast<char*>(tensor.data().get()), static_cast<std::streamsize>(length));
  check<InvalidInput>(stream.good(), "it cannot be read");
  return tensor;
}

void check_length(const Tensor& outline, uint64_t length) {
  const int64_t expected = byte_size(outline.type(), outline.size());
  check<InvalidInput>(length == expected, "a tensor of {} [{}] needs {} bytes, and has {}",
                      info(outline.type()).name, join(outline.shape()), expected, length);
}

Tensor share_bytes(const Tensor& outline, const std::shared_ptr<std::string>& bytes) {
  check_length(outline, bytes->size());
  return {outline.type(), outline.shape(), std::shared_ptr<void>(bytes, bytes->data())};
}

}  // namespace

Tensor TensorLoader::load(const StoredTensor& stored) {
  // A shape may be absurd, so nothing is allocated for it until the bytes are known to exist.
  const Tensor outline(element_type(stored.data_type), stored.shape, nullptr);
  Tensor tensor = load_bytes(outline, stored);
  if (tensor.type() == ElementType::Bool) {
    for (uint8_t& element : tensor.elements<uint8_t>()) element = element != 0;
  }
  return tensor;
}

Tensor TensorLoader::load_narrow(const StoredTensor& stored, const NarrowType& type) {
  const int64_t count = Tensor(type.holder, stored.shape, nullptr).size();
  const int64_t per_byte = 8 / type.bits;
  const Tensor packed = load_bytes(Tensor(ElementType::U8, {ceil_div(count, per_byte)}, nullptr), stored);
  Tensor tensor(type.holder, stored.shape);
  const std::span<const uint8_t> bytes = packed.elements<uint8_t>();
  const std::span<uint8_t> elements = tensor.elements<uint8_t>();
  const int mask = (1 << type.bits) - 1;
  const int sign = -static_cast<int>(type.least());
  for (int64_t i = 0; i < count; ++i) {
    const int field = (bytes[i / per_byte] >> (i % per_byte * type.bits)) & mask;
    elements[i] = static_cast<uint8_t>((field ^ sign) - sign);
  }
  return tensor;
}

Tensor TensorLoader::load_bytes(const Tensor& outline, const StoredTensor& stored) {
  const auto* entries = std::get_if<ExternalData>(&stored.data);
  return entries ? load_external(outline, *entries)
                 : share_bytes(outline, std::get<std::shared_ptr<std::string>>(stored.data));
}

Tensor TensorLoader::load_external(const Tensor& outline, const ExternalData& entries) {
  check<InvalidInput>(entries.contains("location"), "external data has no location");
  const std::string& location = entries.at("location");
  const auto read = [&] {
    check<InvalidInput>(model_path_.has_value(), "it can only be found if the model is given by its path");
    if (const auto length = find_number(entries, "length")) check_length(outline, *length);
    return read_tensor(outline, confine(location, *model_path_), find_number(entries, "offset").value_or(0));
  };
  Tensor tensor = with_context([&] { return "external data " + quote(location); }, read);
  files_.insert(location);
  return tensor;
}

}  // namespace intarsia::onnx
