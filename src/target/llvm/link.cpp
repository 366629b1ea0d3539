#include "target/llvm/link.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "support/arithmetic.h"

namespace intarsia::target {
namespace {

template <class Record>
std::vector<Record> read(std::string_view object, size_t offset, size_t count) {
  const std::string_view bytes = object.substr(offset, count * sizeof(Record));
  std::vector<Record> records(count);
  std::ranges::copy(bytes, reinterpret_cast<char*>(records.data()));
  return records;
}

template <class Record>
std::vector<Record> read(std::string_view object, const Elf64_Shdr& section) {
  return read<Record>(object, section.sh_offset, section.sh_size / sizeof(Record));
}

}  // namespace

MachineCode link(std::string_view object) {
  const Elf64_Ehdr header = read<Elf64_Ehdr>(object, 0, 1)[0];
  const auto sections = read<Elf64_Shdr>(object, header.e_shoff, header.e_shnum);

  MachineCode code;
  std::vector<int64_t> starts;
  for (const Elf64_Shdr& section : sections) {
    const bool is_loaded = section.sh_type == SHT_PROGBITS && (section.sh_flags & SHF_ALLOC) != 0;
    starts.push_back(is_loaded ? round_up(std::ssize(code.bytes), std::max<int64_t>(section.sh_addralign, 1))
                               : -1);
    if (!is_loaded) continue;
    if ((section.sh_flags & SHF_EXECINSTR) != 0) code.entry = starts.back();
    const auto contents = read<std::byte>(object, section);
    code.bytes.resize(starts.back());
    code.bytes.append_range(contents);
  }

  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_RELA || starts[section.sh_info] < 0) continue;
    const Elf64_Shdr& symbol_table = sections[section.sh_link];
    const auto symbols = read<Elf64_Sym>(object, symbol_table);
    for (const Elf64_Rela& relocation : read<Elf64_Rela>(object, section)) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      check(ELF64_R_TYPE(relocation.r_info) == R_X86_64_PC32 && starts.at(symbol.st_shndx) >= 0,
            "a kernel refers to '{}', which is outside it",
            &object[sections[symbol_table.sh_link].sh_offset + symbol.st_name]);
      const int64_t place = starts[section.sh_info] + relocation.r_offset;
      const auto distance =
          static_cast<int32_t>(starts[symbol.st_shndx] + symbol.st_value + relocation.r_addend - place);
      std::memcpy(&code.bytes.at(place), &distance, sizeof(distance));
    }
  }
  return code;
}

}  // namespace intarsia::target
