#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace intarsia {

/// The base of everything that Intarsia throws.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}

  const char* what() const noexcept override { return message_.c_str(); }

  /// Puts "`context`: " before the message, to say where the error arose.
  void add_context(std::string_view context) { message_.insert(0, std::string(context) + ": "); }

 private:
  std::string message_;
};

/// The model, an argument or a tensor is wrong.
class InvalidInput : public Error {
 public:
  using Error::Error;
};

/// The request is valid, but Intarsia or this machine cannot carry it out.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// A bug in Intarsia.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace intarsia
