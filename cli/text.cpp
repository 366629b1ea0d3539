#include "cli/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace intarsia::cli {

std::string printable(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if ((c < ' ' && c != '\n') || c == 0x7f) {
      result += fmt::format("\\x{:02x}", c);
    } else {
      result += static_cast<char>(c);
    }
  }
  return result;
}

std::string describe(std::string_view name, const Tensor& tensor) {
  return fmt::format("{}: {}[{}]", printable(name), info(tensor.type()).name,
                     fmt::join(tensor.shape(), ", "));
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
