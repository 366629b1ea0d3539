#include "driver/cache.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <exception>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "driver/build_id.h"
#include "runtime/file.h"
#include "runtime/format.h"
#include "support/error.h"

namespace intarsia::driver {
namespace {

namespace fs = std::filesystem;
using runtime::Digest;

constexpr std::string_view kProgramSuffix = ".cached";
constexpr std::string_view kListSuffix = ".external";
constexpr size_t kDigestDigits = 32;
constexpr uint32_t kDefaultMebibytes = 4096;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::optional<fs::path> folder_from_environment() {
  if (fs::path folder = environment("INTARSIA_CACHE_DIR"); !folder.empty()) return folder;
  if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute()) return base / "intarsia";
  if (const fs::path home = environment("HOME"); home.is_absolute()) return home / ".cache/intarsia";
  return std::nullopt;
}

int64_t capacity_from_environment() {
  uint32_t mebibytes = kDefaultMebibytes;
  if (const std::string_view text = environment("INTARSIA_CACHE_MIB"); !text.empty()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), mebibytes);
    check<InvalidInput>(error == std::errc() && end == text.end(),
                        "INTARSIA_CACHE_MIB must be a whole number of mebibytes, got '{}'", text);
  }
  return int64_t{mebibytes} << 20;
}

Digest with_external_data(const Digest& key, const std::optional<fs::path>& folder,
                          std::span<const fs::path> files) {
  runtime::Hasher hasher;
  hasher.add(key);
  for (const fs::path& name : files) {
    hasher.add(name.native());
    hasher.add(runtime::InputFile(folder.value() / name).hash());
  }
  return hasher.digest();
}

// In a list, each name ends in a zero byte, which no path can hold.
void write_list(const fs::path& path, std::span<const fs::path> names) {
  std::string text;
  for (const fs::path& name : names) text += name.native() + '\0';
  runtime::write_file(path, std::as_bytes(std::span(text)));
}

std::vector<fs::path> read_list(const fs::path& path) {
  std::vector<fs::path> names;
  if (!fs::exists(path)) return names;
  const auto bytes = runtime::InputFile(path).read_all();
  std::istringstream text(std::string(reinterpret_cast<const char*>(bytes->data()), bytes->size()));
  for (std::string name; std::getline(text, name, '\0');) names.emplace_back(name);
  return names;
}

void mark_used(const fs::path& path) {
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
}

/// True also of the temporary files that a killed process leaves. The folder may hold a user's files too.
bool belongs_to_cache(std::string_view name) {
  if (name.find_first_not_of("0123456789abcdef") != kDigestDigits) return false;
  name.remove_prefix(kDigestDigits);
  return name.starts_with(kProgramSuffix) || name.starts_with(kListSuffix);
}

/// A list starts with its length, so that it cannot run into the next.
template <class T>
void add(runtime::Hasher& hasher, const T& value) {
  if constexpr (requires { hasher.add(value); }) {
    hasher.add(value);
  } else if constexpr (requires { value.second; }) {
    add(hasher, value.first);
    add(hasher, value.second);
  } else {
    hasher.add(value.size());
    for (const auto& item : value) add(hasher, item);
  }
}

}  // namespace

bool uses_cache(const CompileOptions& options) {
  return options.cache && std::holds_alternative<LayoutTable>(options.layouts);
}

Digest cache_key(const Digest& model, const CompileOptions& options, std::string_view target) {
  // Naming every field makes a new option a compile error here, until someone decides whether it counts.
  [[maybe_unused]] const auto& [target_name, threads, shapes, outputs, layouts, io_layouts, disable, cache] =
      options;
  runtime::Hasher hasher;
  hasher.add(model);
  hasher.add(build_id());
  hasher.add(target);
  hasher.add(target_name);
  add(hasher, shapes);
  add(hasher, outputs);
  add(hasher, std::get<LayoutTable>(layouts));
  add(hasher, io_layouts);
  add(hasher, disable);
  return hasher.digest();
}

Cache::Cache(fs::path folder, int64_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

std::optional<Cache> Cache::from_environment() {
  const std::optional<fs::path> folder = folder_from_environment();
  if (!folder || build_id().empty()) return std::nullopt;
  return Cache(*folder, capacity_from_environment());
}

std::optional<runtime::Program> Cache::find(const Digest& key,
                                            const std::optional<fs::path>& model_folder) const {
  try {
    const fs::path list = file(key, kListSuffix);
    const fs::path entry = file(with_external_data(key, model_folder, read_list(list)), kProgramSuffix);
    runtime::Program program = runtime::load_program(entry);
    mark_used(entry);
    mark_used(list);
    return program;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void Cache::store(const Digest& key, const std::optional<fs::path>& model_folder,
                  std::span<const fs::path> external_files, fs::file_time_type read_at,
                  const runtime::Program& program) const {
  try {
    int64_t weights = 0;
    for (const Tensor& constant : program.constants) weights += std::ssize(constant.bytes());
    if (weights > capacity_) return;  // It would push out every other entry, and then itself.

    const Digest digest = with_external_data(key, model_folder, external_files);
    for (const fs::path& name : external_files) {
      const fs::file_time_type changed = fs::last_write_time(model_folder.value() / name);
      if (changed >= read_at && changed <= fs::file_time_type::clock::now()) return;
    }

    // Entries are machine code, so nobody else may write to a folder that we make.
    if (fs::create_directories(folder_)) fs::permissions(folder_, fs::perms::owner_all);
    const fs::path entry = file(digest, kProgramSuffix);
    fs::remove(entry);  // Saving would spare one that is damaged beyond recognition.
    runtime::save_program(program, entry);
    if (!external_files.empty()) write_list(file(key, kListSuffix), external_files);
    evict();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller has its program either way.
  }
}

fs::path Cache::file(const Digest& digest, std::string_view suffix) const {
  return folder_ / fmt::format("{:016x}{:016x}{}", digest[0], digest[1], suffix);
}

void Cache::evict() const {
  struct Entry {
    fs::path path;
    fs::file_time_type used;
    uintmax_t size;
  };
  std::vector<Entry> entries;
  // Another process may remove a file at any moment.
  std::error_code error;
  for (const fs::directory_entry& item : fs::directory_iterator(folder_)) {
    if (!belongs_to_cache(item.path().filename().native())) continue;
    Entry entry = {item.path(), item.last_write_time(error), item.file_size(error)};
    if (!error) entries.push_back(std::move(entry));
  }

  std::ranges::sort(entries, std::greater(), &Entry::used);
  uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > capacity_) fs::remove(entry.path, error);
  }
}

}  // namespace intarsia::driver
