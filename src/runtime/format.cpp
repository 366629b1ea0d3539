#include "runtime/format.h"

#include <array>
#include <bit>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include "runtime/code.h"
#include "runtime/description.h"
#include "runtime/file.h"
#include "runtime/hash.h"
#include "runtime/memory.h"
#include "runtime/validate.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace intarsia::runtime {
namespace {

using Magic = std::array<char, 8>;
constexpr Magic kMagic = {'I', 'N', 'T', 'A', 'R', 'S', 'I', 'A'};
/// Version 2 added slices, which a reader of version 1 would ignore.
constexpr uint64_t kVersion = 2;
constexpr uint64_t kOldestVersion = 1;

struct Section {
  int64_t offset = 0;
  int64_t size = 0;
  Digest checksum = {};

  int64_t end() const { return offset + size; }
};

struct Header {
  Magic magic = kMagic;
  uint64_t version = kVersion;
  Section description, code, constants;
};
static_assert(sizeof(Header) == 112 && std::endian::native == std::endian::little);

Section write_section(OutputFile& file, int64_t offset,
                      const std::vector<std::span<const std::byte>>& pieces) {
  static constexpr std::array<std::byte, kCacheLine> kZeros = {};
  Section section = {.offset = offset};
  Hasher hasher;
  for (const auto piece : pieces) {
    const std::span<const std::byte> padding(kZeros.data(), floor_mod(-std::ssize(piece), kCacheLine));
    for (const auto bytes : {piece, padding}) {
      file.write(section.end(), bytes);
      hasher.update(bytes);
      section.size += std::ssize(bytes);
    }
  }
  section.checksum = hasher.digest();
  return section;
}

bool has_magic(const InputFile& file) {
  Magic magic = {};
  if (file.size() >= std::ssize(magic)) file.read(0, std::as_writable_bytes(std::span(magic)));
  return magic == kMagic;
}

Header read_header(const InputFile& file, const std::string& name) {
  check<InvalidInput>(has_magic(file), "'{}' is not a saved Intarsia program", name);
  Header header;
  file.read(0, std::as_writable_bytes(std::span(&header, 1)));
  check<Unsupported>(
      header.version >= kOldestVersion && header.version <= kVersion,
      "'{}' has format version {}, and this Intarsia reads versions {} to {}; compile the model again", name,
      header.version, kOldestVersion, kVersion);
  for (const Section& section : {header.description, header.code, header.constants}) {
    check<InvalidInput>(section.offset >= 0 && section.size >= 0, "'{}' is damaged", name);
    check<InvalidInput>(section.size <= file.size() - section.offset, "'{}' is truncated", name);
  }
  return header;
}

/// The block may be longer than the section.
std::shared_ptr<Block> read_section(const InputFile& file, const Section& section, const std::string& name) {
  auto block = std::make_shared<Block>(round_to_huge_pages(section.size));
  const std::jthread prefault = block->prefault();
  check<InvalidInput>(
      file.read_and_hash(section.offset, block->bytes().first(section.size)) == section.checksum,
      "'{}' is damaged: a checksum does not match", name);
  return block;
}

}  // namespace

void save_program(const Program& program, const std::filesystem::path& path) {
  // A slip in the name could cost the model or its weights. An empty file is one that mkstemp reserved.
  if (std::error_code absent; is_regular_file(path, absent) && !is_empty(path, absent)) {
    check<InvalidInput>(is_saved_program(path),
                        "'{}' exists and is not a saved program; choose another name, or remove it first",
                        path.string());
  }

  std::vector<std::span<const std::byte>> constants;
  for (const Tensor& constant : program.constants) constants.emplace_back(constant.bytes());

  OutputFile file(path);
  Header header;
  header.description =
      write_section(file, round_up(sizeof header, kCacheLine), {encode_description(program)});
  header.code = write_section(file, header.description.end(), code_of(program.kernels));
  header.constants = write_section(file, header.code.end(), constants);
  file.write(0, std::as_bytes(std::span(&header, 1)));
  file.commit();
}

Program load_program(const std::filesystem::path& path) {
  const std::string name = path.string();
  const InputFile file(path);
  const Header header = read_header(file, name);
  const auto description = read_section(file, header.description, name);
  const auto code = read_section(file, header.code, name);
  const auto constants = read_section(file, header.constants, name);
  try {
    Program program = decode_description(description->bytes().first(header.description.size),
                                         code->bytes().first(header.code.size), constants);
    validate(program);
    return program;
  } catch (const Error& error) {
    fail<InvalidInput>("'{}' is not a valid program: {}", name, error.what());
  }
}

bool is_saved_program(const std::filesystem::path& path) { return has_magic(InputFile(path)); }

}  // namespace intarsia::runtime
