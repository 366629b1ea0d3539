#include "cli/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/file.h"
#include "support/arithmetic.h"
#include "support/error.h"

// A file holds the magic string, two bytes of version, the header's length (2 bytes in version 1, and 4 after
// it), the header and the elements. The header is a Python literal:
//
//     {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }
namespace intarsia::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::string_view kKindLetters = "biuf";  // In the order of ElementKind.

/// Removes and returns the first `count` bytes.
std::string_view take(std::string_view& rest, size_t count) {
  check<InvalidInput>(count <= rest.size(), "the file is truncated");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

std::string_view take_header(std::string_view& rest) {
  check<InvalidInput>(rest.starts_with(kMagic), "this is not a .npy file");
  const int version = static_cast<uint8_t>(take(rest, kMagic.size() + 2)[kMagic.size()]);
  check<Unsupported>(version >= 1 && version <= 3, "version {} of the .npy format is unknown", version);
  uint32_t length = 0;
  std::ranges::copy(take(rest, version == 1 ? 2 : 4), reinterpret_cast<char*>(&length));
  return take(rest, length);
}

/// The text between "'key':" and the next of the characters in `ends`, less the characters in `opening`.
std::string_view field(std::string_view header, std::string_view key, std::string_view opening,
                       std::string_view ends) {
  const std::string label = fmt::format("'{}':", key);
  const size_t at = header.find(label);
  check<InvalidInput>(at != std::string_view::npos, "the header has no '{}'", key);
  const size_t first = header.find_first_not_of(opening, at + label.size());
  const size_t last = header.find_first_of(ends, first);
  check<InvalidInput>(last != std::string_view::npos, "the header's '{}' is malformed", key);
  return header.substr(first, last - first);
}

/// The whole numbers in a list such as "1, 3,".
std::vector<int64_t> parse_numbers(std::string_view text) {
  std::vector<int64_t> numbers;
  for (size_t at = text.find_first_not_of(", "); at != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(text.begin() + at, text.end(), numbers.emplace_back());
    check<InvalidInput>(error == std::errc(), "the header has '{}' where numbers belong", text);
    at = text.find_first_not_of(", ", end - text.begin());
  }
  return numbers;
}

/// "f4", as it follows the byte order in 'descr'.
std::string type_code(ElementType type) {
  return fmt::format("{}{}", kKindLetters[static_cast<size_t>(info(type).kind)], byte_size(type));
}

ElementType parse_type(std::string_view descr) {
  std::optional<ElementType> type;
  if (descr.size() == 3 && std::string_view("<>|=").contains(descr[0])) {
    if (const size_t kind = kKindLetters.find(descr[1]); kind != std::string_view::npos) {
      type = find_element_type(static_cast<ElementKind>(kind), 8 * (descr[2] - '0'));
    }
  }
  check<Unsupported>(type.has_value(), "the element type '{}' is not supported", descr);
  return *type;
}

/// Where element `index` of a row-major array lies in a column-major one of the same shape.
int64_t fortran_position(int64_t index, const std::vector<int64_t>& shape) {
  int64_t position = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    position = position * shape[axis] + index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

Tensor parse_npy(std::string_view rest) {
  const std::string_view header = take_header(rest);
  const std::string_view descr = field(header, "descr", " '", "'");
  const bool fortran_order = field(header, "fortran_order", " ", ", }") == "True";
  const ElementType type = parse_type(descr);
  const std::vector<int64_t> shape = parse_numbers(field(header, "shape", " (", ")"));

  // The file must hold the elements before any memory is allocated on the header's word.
  const auto elements = std::as_bytes(std::span(take(rest, Tensor(type, shape, nullptr).bytes().size())));
  Tensor tensor(type, shape);
  const int64_t width = byte_size(type);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const auto element = tensor.bytes().subspan(i * width, width);
    std::ranges::copy(elements.subspan((fortran_order ? fortran_position(i, shape) : i) * width, width),
                      element.begin());
    if (descr.starts_with('>')) std::ranges::reverse(element);
  }
  return tensor;
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path) {
  const auto contents = runtime::InputFile(path).read_all();
  const std::string_view bytes(reinterpret_cast<const char*>(contents->data()), contents->size());
  return with_context([&] { return path.string(); }, [&] { return parse_npy(bytes); });
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", type_code(tensor.type()),
                  fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  // Spaces and a line break pad the header, so that the elements start at a multiple of 64 bytes.
  const int64_t prefix = std::ssize(kMagic) + 4;
  header.resize(round_up(prefix + std::ssize(header) + 1, 64) - prefix, ' ');
  header.back() = '\n';
  const std::string head = fmt::format("{}{}{}{}{}{}", kMagic, '\1', '\0', static_cast<char>(header.size()),
                                       static_cast<char>(header.size() >> 8), header);

  runtime::OutputFile file(path);
  file.write(0, std::as_bytes(std::span(head)));
  file.write(std::ssize(head), tensor.bytes());
  file.commit();
}

}  // namespace intarsia::cli
