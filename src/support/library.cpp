#include "support/library.h"

#include <dlfcn.h>

#include <cstdlib>

#include "support/error.h"

namespace intarsia {

Library::Symbol Library::find(const char* name) const {
  void* address = dlsym(handle_, name);
  if (!address) refuse(fmt::format("has no function {}", name));
  return {address};
}

void Library::refuse(const std::string& problem) const {
  fail<Unsupported>("{} {}; {}", path_, problem, advice_);
}

void LibrarySearch::choose(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  chosen_ = path;
}

std::vector<std::string> LibrarySearch::places() const {
  if (const char* path = std::getenv(description_.variable.c_str()); path && *path) return {path};
  const std::scoped_lock lock(mutex_);
  return chosen_.empty() ? description_.usual_places : std::vector{chosen_};
}

Library LibrarySearch::open() const {
  const std::string advice =
      fmt::format("{}, or set {} to its path", description_.advice, description_.variable);
  std::string first_problem;
  for (const std::string& place : places()) {
    if (void* handle = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL)) return {handle, place, advice};
    if (first_problem.empty()) first_problem = dlerror();
  }
  fail<Unsupported>("{} is not available ({}); {}", description_.name, first_problem, advice);
}

}  // namespace intarsia
