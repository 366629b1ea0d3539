#pragma once

#include <fmt/core.h>

#include <utility>

#include "intarsia/error.h"

namespace intarsia {

/// Throws an `E` with a formatted message.
template <class E = InternalError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw E(fmt::format(format, std::forward<Args>(args)...));
}

/// Throws an `E` unless `condition` holds. The arguments are evaluated either way, so keep them cheap.
template <class E = InternalError, class... Args>
void check(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) fail<E>(format, std::forward<Args>(args)...);
}

/// Runs `body`. An error that leaves it gains the text that `describe` returns.
template <class Describe, class Body>
decltype(auto) with_context(const Describe& describe, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.add_context(describe());
    throw;
  }
}

}  // namespace intarsia
