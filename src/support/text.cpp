#include "support/text.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace intarsia {
namespace {

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

}  // namespace

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    if (std::iscntrl(c) || c == '"' || c == '\\') {
      quoted += fmt::format("\\{:02x}", c);
    } else {
      quoted += static_cast<char>(c);
    }
  }
  return quoted + '"';
}

std::string_view Scanner::rest() {
  while (position_ < text_.size()) {
    if (text_[position_] == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (std::isspace(static_cast<unsigned char>(text_[position_]))) {
      ++position_;
    } else {
      break;
    }
  }
  return text_.substr(position_);
}

bool Scanner::at_end() { return rest().empty(); }

bool Scanner::at_digit() { return !at_end() && std::isdigit(static_cast<unsigned char>(rest().front())); }

bool Scanner::at(std::string_view token) {
  const std::string_view next = rest();
  if (!next.starts_with(token)) return false;
  return !in_word(token.back()) || next.size() == token.size() || !in_word(next[token.size()]);
}

bool Scanner::accept(std::string_view token) {
  if (!at(token)) return false;
  position_ += token.size();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) refuse(fmt::format("expected '{}'", token));
}

std::string Scanner::word() {
  const std::string_view next = rest();
  const size_t length = std::ranges::find_if_not(next, in_word) - next.begin();
  if (length == 0) refuse("expected a name");
  position_ += length;
  return std::string(next.substr(0, length));
}

template <class Number>
Number Scanner::number() {
  const std::string_view next = rest();
  Number value{};
  const auto [end, error] = std::from_chars(next.begin(), next.end(), value);
  if (error != std::errc()) refuse("expected a number");
  position_ += end - next.begin();
  return value;
}

int64_t Scanner::integer() { return number<int64_t>(); }

double Scanner::real() { return number<double>(); }

std::string Scanner::quoted() {
  expect("\"");
  const size_t end = text_.find('"', position_);
  if (end == std::string_view::npos) refuse("expected a closing quote");
  std::string text;
  while (position_ < end) {
    unsigned char c = text_[position_++];
    if (c == '\\') {
      const std::string_view digits = text_.substr(position_, 2);
      if (std::from_chars(digits.begin(), digits.end(), c, 16).ptr != digits.end()) refuse("bad escape");
      position_ += 2;
    }
    text += static_cast<char>(c);
  }
  ++position_;
  return text;
}

void Scanner::refuse(std::string_view problem) const {
  fail<InvalidInput>("line {}: {}", 1 + std::ranges::count(text_.substr(0, position_), '\n'), problem);
}

}  // namespace intarsia
