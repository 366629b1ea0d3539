#include "runtime/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>

#include "support/error.h"

namespace intarsia::runtime {
namespace {

namespace fs = std::filesystem;

/// Bytes are hashed in runs that are still in the cache from being read.
constexpr int64_t kHashedRun = 256 << 10;

template <class E>
[[noreturn]] void fail_with_errno(std::string_view action, const fs::path& path) {
  const std::string reason = std::generic_category().message(errno);
  fail<E>("cannot {} '{}': {}", action, path.string(), reason);
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer instead of being refused.
InputFile::InputFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_with_errno<InvalidInput>("open", path_);
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail<InvalidInput>("cannot read '{}': it is not a regular file", path_.string());
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(int64_t offset, std::span<std::byte> destination) const {
  while (!destination.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, destination.data(), destination.size(), offset));
    if (count < 0) fail_with_errno<InvalidInput>("read", path_);
    if (count == 0) fail<InvalidInput>("'{}' is truncated", path_.string());
    offset += count;
    destination = destination.subspan(count);
  }
}

std::unique_ptr<Block> InputFile::read_all() const {
  auto block = std::make_unique<Block>(size_);
  const std::jthread prefault = block->prefault();
  read(0, block->bytes());
  return block;
}

Digest InputFile::read_and_hash(int64_t offset, std::span<std::byte> destination) const {
  Hasher hasher;
  for (int64_t done = 0; done < std::ssize(destination); done += kHashedRun) {
    const auto run = destination.subspan(done, std::min(kHashedRun, std::ssize(destination) - done));
    read(offset + done, run);
    hasher.update(run);
  }
  return hasher.digest();
}

Digest InputFile::hash() const {
  Hasher hasher;
  const Block buffer(kHashedRun);
  for (int64_t done = 0; done < size_; done += kHashedRun) {
    const auto run = buffer.bytes().first(std::min(kHashedRun, size_ - done));
    read(done, run);
    hasher.update(run);
  }
  return hasher.digest();
}

OutputFile::OutputFile(const fs::path& path) : path_(path) {
  // Renaming would replace a link or a device, where the caller means to write through it.
  std::error_code error;
  if (const fs::path target = fs::canonical(path, error); !error) {
    check<InvalidInput>(fs::is_regular_file(target, error), "cannot write '{}': it is not a regular file",
                        path.string());
    path_ = target;
  }
  check<InvalidInput>(path_.has_filename(), "cannot write '{}': it names no file", path.string());
  const std::string suffix = fmt::format(".{:08x}.tmp", std::random_device()());
  temporary_ = path_.parent_path() / (path_.filename().string().substr(0, NAME_MAX - suffix.size()) + suffix);
  struct stat old = {};
  const bool replaces = stat(path_.c_str(), &old) == 0;
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (descriptor_ < 0) fail_with_errno<InvalidInput>("write", path);
  if (replaces) {
    // Not every user may give a file away, and not every file system has modes.
    std::ignore = fchown(descriptor_, old.st_uid, old.st_gid);
    std::ignore = fchmod(descriptor_, old.st_mode & ACCESSPERMS);
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), offset));
    if (count < 0) fail_with_errno<Error>("write", path_);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void OutputFile::commit() {
  if (close(std::exchange(descriptor_, -1)) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail_with_errno<Error>("write", path_);
  }
  temporary_.clear();
}

void write_file(const fs::path& path, std::span<const std::byte> bytes) {
  OutputFile file(path);
  file.write(0, bytes);
  file.commit();
}

}  // namespace intarsia::runtime
