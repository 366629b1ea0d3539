#include "runtime/code.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>

#include "runtime/memory.h"
#include "support/error.h"

namespace intarsia::runtime {

Code::Code(std::span<const Kernel> kernels) {
  const Packing packing(code_of(kernels));
  const int64_t size = packing.size;
  if (size == 0) return;

  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {pages, [size](void* mapping) { munmap(mapping, size); }};

  for (size_t i = 0; i < kernels.size(); ++i) {
    std::byte* place = static_cast<std::byte*>(pages) + packing.offsets[i];
    std::ranges::copy(kernels[i].code, place);
    functions_.push_back(reinterpret_cast<KernelFunction>(place + kernels[i].entry));
  }
  if (mprotect(pages, size, PROT_READ | PROT_EXEC) != 0) {
    fail<Unsupported>("this process may not make memory executable: {}",
                      std::generic_category().message(errno));
  }
  __builtin___clear_cache(static_cast<char*>(pages), static_cast<char*>(pages) + size);
}

std::vector<std::span<const std::byte>> code_of(std::span<const Kernel> kernels) {
  std::vector<std::span<const std::byte>> pieces;
  for (const Kernel& kernel : kernels) pieces.emplace_back(kernel.code);
  return pieces;
}

}  // namespace intarsia::runtime
