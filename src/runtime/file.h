#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "runtime/hash.h"
#include "runtime/memory.h"

/// Files are read, never mapped: a mapped file that its owner overwrites would crash the process.
namespace intarsia::runtime {

/// A regular file, open for reading. Failures are InvalidInput errors that name the file.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  int64_t size() const { return size_; }

  void read(int64_t offset, std::span<std::byte> destination) const;
  std::unique_ptr<Block> read_all() const;

  /// As `read`, and returns the digest of the bytes.
  Digest read_and_hash(int64_t offset, std::span<std::byte> destination) const;

  /// The digest of the whole file, which is never held in memory.
  Digest hash() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  int64_t size_ = 0;
};

/// A file that appears whole at `commit`, or not at all. Until then it has another name in the same folder:
/// the final one with a suffix. A file that it replaces hands on its permissions.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Gaps between writes read as zeros.
  void write(int64_t offset, std::span<const std::byte> bytes);
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// Writes a whole OutputFile.
void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace intarsia::runtime
