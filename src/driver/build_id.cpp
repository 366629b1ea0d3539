#include "driver/build_id.h"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "support/arithmetic.h"

namespace intarsia::driver {
namespace {

using Segment = ElfW(Phdr);
using Note = ElfW(Nhdr);

/// A note is a header, a name and a value, each padded to the segment's alignment.
std::string_view find_build_id(std::string_view notes, int64_t alignment) {
  while (notes.size() >= sizeof(Note)) {
    const auto& note = *reinterpret_cast<const Note*>(notes.begin());
    const int64_t value = round_up(sizeof note + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
      return notes.substr(value, note.n_descsz);
    }
    notes.remove_prefix(std::min<size_t>(notes.size(), round_up(value + note.n_descsz, alignment)));
  }
  return {};
}

/// Stops the walk over the loaded objects at the one that holds this function.
int visit_object(dl_phdr_info* object, size_t, void* result) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const uintptr_t here = reinterpret_cast<uintptr_t>(&visit_object) - object->dlpi_addr;
  const auto holds_this_code = [&](const Segment& segment) {
    return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_this_code)) return 0;

  for (const Segment& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    const auto* notes = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
    *static_cast<std::string*>(result) += find_build_id({notes, segment.p_memsz}, segment.p_align);
  }
  return 1;
}

}  // namespace

std::string build_id() {
  std::string id;
  dl_iterate_phdr(visit_object, &id);
  return id;
}

}  // namespace intarsia::driver
