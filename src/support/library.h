#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

namespace intarsia {

/// A shared library that is opened at run time, so that machines without it can use the rest of Intarsia. It
/// is never closed, since drivers leave threads and exit handlers behind.
class Library {
 public:
  /// The address of a function, which converts to a pointer of its type.
  struct Symbol {
    void* address;

    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  Library(void* handle, std::string path, std::string advice)
      : handle_(handle), path_(std::move(path)), advice_(std::move(advice)) {}

  /// Throws Unsupported if the library has no such function.
  Symbol find(const char* name) const;
  /// Throws an Unsupported that reads "`path` `problem`", and says what to install.
  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  void* handle_;
  std::string path_, advice_;
};

/// Where to look for a library: the file that an environment variable names, or else the one given to
/// `choose`, or else the usual places. A file that was asked for is never passed over for another.
class LibrarySearch {
 public:
  struct Description {
    std::string name;
    std::string variable;
    std::vector<std::string> usual_places;  ///< Paths, or names for the loader to search for.
    std::string advice;                     ///< How to get it: "install ...".
  };

  explicit LibrarySearch(Description description) : description_(std::move(description)) {}

  void choose(const std::filesystem::path& path);
  /// Throws Unsupported if it finds none.
  Library open() const;

 private:
  std::vector<std::string> places() const;

  Description description_;
  mutable std::mutex mutex_;
  std::string chosen_;
};

}  // namespace intarsia
