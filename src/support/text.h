#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/error.h"

namespace intarsia {

/// The texts that `show` gives for `items`, with `separator` between them.
template <class Items, class Show>
std::string join(const Items& items, std::string_view separator, const Show& show) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!std::exchange(first, false)) text += separator;
    text += show(item);
  }
  return text;
}

/// A list with commas, by the `to_string` of its items.
template <class Items>
std::string join(const Items& items) {
  return join(items, ", ", [](const auto& item) {
    using std::to_string;
    return to_string(item);
  });
}

/// `text` in double quotes, as `Scanner::quoted` reads it. Control characters become `\xx` in hexadecimal.
std::string quote(std::string_view text);

/// Reads the tokens of the IR's text form. Skips white space, and comments from `#` to the end of a line.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool at_end();
  bool at_digit();
  bool at(std::string_view token);
  /// Passes `token` if it comes next.
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// Letters, digits and underscores.
  std::string word();
  int64_t integer();
  double real();
  std::string quoted();

  /// Calls `item` for each entry of a list with commas, and passes the `close` that ends it.
  template <class Item>
  void list(std::string_view close, const Item& item) {
    if (accept(close)) return;
    do item();
    while (accept(","));
    expect(close);
  }

  /// Throws InvalidInput with the current line.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  std::string_view rest();
  template <class Number>
  Number number();

  std::string_view text_;
  size_t position_ = 0;
};

}  // namespace intarsia
