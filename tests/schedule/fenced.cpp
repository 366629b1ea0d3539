#include "schedule/fenced.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "support/error.h"

namespace intarsia::test {

Tensor fenced(const Tensor& tensor, Fence fence) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t bytes = tensor.bytes().size();
  const size_t usable = (bytes + page - 1) / page * page;
  const size_t length = usable + 2 * page;
  void* mapping = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check(mapping != MAP_FAILED, "mmap failed");
  const std::shared_ptr<void> owner(mapping, [length](void* start) { munmap(start, length); });
  std::byte* first = static_cast<std::byte*>(mapping) + page;
  check(mprotect(first, usable, PROT_READ | PROT_WRITE) == 0, "mprotect failed");

  Tensor copy(tensor.type(), tensor.shape(), {owner, fence == Fence::After ? first + usable - bytes : first});
  std::ranges::copy(tensor.bytes(), copy.bytes().begin());
  return copy;
}

}  // namespace intarsia::test
