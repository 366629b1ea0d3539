#include "cli/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <set>

namespace intarsia::cli {
namespace {

/// The length of the UTF-8 character that starts `text`, or 0 if that is a control character or malformed.
size_t printable_length(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(i < text.size() ? text[i] : 0); };
  if (byte(0) < 0x80) return byte(0) >= ' ' && byte(0) != 0x7f ? 1 : 0;
  const int length = std::countl_one(byte(0));
  if (length < 2 || length > 4) return 0;
  uint32_t code = byte(0) & (0x7fU >> length);
  for (int i = 1; i < length; ++i) {
    if (std::countl_one(byte(i)) != 1) return 0;
    code = (code << 6) | (byte(i) & 0x3fU);
  }
  constexpr std::array<uint32_t, 3> kLeast{0xa0, 0x800, 0x10000};  // Below 0xa0 lie more controls.
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLeast[length - 2] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

std::string spell_out(std::string_view text, bool keeps_line_breaks) {
  std::string result;
  while (!text.empty()) {
    const size_t length = keeps_line_breaks && text[0] == '\n' ? 1 : printable_length(text);
    result += length > 0 ? std::string(text.substr(0, length))
                         : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

}  // namespace

std::string one_line(std::string_view text) { return spell_out(text, false); }

std::string printable(std::string_view text) { return spell_out(text, true); }

std::string describe(std::string_view name, const Tensor& tensor) {
  return fmt::format("{}: {}[{}]", one_line(name), info(tensor.type()).name, fmt::join(tensor.shape(), ", "));
}

std::vector<std::string> npy_file_names(const std::vector<TensorInfo>& tensors) {
  constexpr size_t kLongestStem = 200;  // File systems allow 255 bytes.
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const TensorInfo& tensor : tensors) {
    std::string stem = tensor.name.substr(0, kLongestStem);
    std::ranges::replace_if(
        stem, [](unsigned char c) { return !std::isalnum(c) && c != '.' && c != '-'; }, '_');
    // Such files would be hidden, or pass for options.
    if (stem.empty() || stem.starts_with('.') || stem.starts_with('-')) stem.insert(0, "_");

    std::string name = stem + ".npy";
    for (int copy = 2; !taken.insert(name).second; ++copy) name = fmt::format("{}_{}.npy", stem, copy);
    names.push_back(name);
  }
  return names;
}

}  // namespace intarsia::cli
