#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "intarsia/options.h"
#include "runtime/hash.h"
#include "runtime/program.h"

namespace intarsia::driver {

/// False if the caller says so, or if a function decides layouts: no key can say what it would answer.
bool uses_cache(const CompileOptions& options);

/// All that decides a program, apart from the model's external data: the model's bytes, the options, the
/// `target_identity` and this build of the compiler.
runtime::Digest cache_key(const runtime::Digest& model, const CompileOptions& options,
                          std::string_view target);

/// Compiled programs on disk.
///
/// Which files of external data a model uses is known only once it is parsed, so a look-up takes two steps:
/// `KEY.external` lists their names, if there are any, and the hash of the key and their contents names the
/// program, `HASH.cached`.
///
/// Files appear atomically and carry checksums, so processes need no locks. The cache is only ever a
/// shortcut: whatever goes wrong in it is a miss, or a program that is not stored.
class Cache {
 public:
  /// Once the entries take more than `capacity` bytes, those unused for longest are removed.
  Cache(std::filesystem::path folder, int64_t capacity);

  /// The cache that the environment variables describe. Absent if they name no folder, or if this build
  /// cannot be told from others.
  static std::optional<Cache> from_environment();

  const std::filesystem::path& folder() const { return folder_; }

  /// External data is relative to `model_folder`. A model that has no folder finds no entry that uses any.
  std::optional<runtime::Program> find(const runtime::Digest& key,
                                       const std::optional<std::filesystem::path>& model_folder) const;

  /// `read_at` is when the compiler began to read the external files. If one has changed since, the program
  /// may not match it, and is not stored.
  void store(const runtime::Digest& key, const std::optional<std::filesystem::path>& model_folder,
             std::span<const std::filesystem::path> external_files, std::filesystem::file_time_type read_at,
             const runtime::Program& program) const;

 private:
  std::filesystem::path file(const runtime::Digest& digest, std::string_view suffix) const;
  void evict() const;

  std::filesystem::path folder_;
  int64_t capacity_;
};

}  // namespace intarsia::driver
