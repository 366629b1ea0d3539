#include "runtime/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <system_error>
#include <utility>

#include "support/arithmetic.h"

namespace intarsia::runtime {
namespace {

std::byte* map_huge_pages(int64_t size) {
  // Only aligned ranges become huge pages, so map one page more than needed and trim both ends.
  const int64_t mapped = checked_add(size, kHugePage);
  void* mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();

  const int64_t lead = floor_mod(-reinterpret_cast<intptr_t>(mapping), kHugePage);
  std::byte* data = static_cast<std::byte*>(mapping) + lead;
  if (lead > 0) munmap(mapping, lead);
  munmap(data + round_up(size, sysconf(_SC_PAGESIZE)), kHugePage - lead);
  madvise(data, size, MADV_HUGEPAGE);  // Where this fails, small pages serve.
  return data;
}

std::byte* allocate(int64_t size) {
  if (size >= kHugePage) return map_huge_pages(size);
  return static_cast<std::byte*>(::operator new(size, std::align_val_t{kCacheLine}));
}

}  // namespace

Block::Block(int64_t size) : bytes_(allocate(size), size) {}

Block::~Block() {
  if (size() >= kHugePage) {
    munmap(data(), size());
  } else {
    ::operator delete(data(), std::align_val_t{kCacheLine});
  }
}

std::jthread Block::prefault() const {
  if (size() < 2 * kHugePage) return {};
  try {
    return std::jthread([this](const std::stop_token& stop) {
      for (int64_t page = size() / kHugePage - 1; page > 0 && !stop.stop_requested(); --page) {
        madvise(data() + page * kHugePage, kHugePage, MADV_POPULATE_WRITE);  // Leaves the contents alone.
      }
    });
  } catch (const std::system_error&) {
    return {};  // The caller's own writes fault the pages in.
  }
}

int64_t round_to_huge_pages(int64_t size) {
  return size < kHugePage / 4 ? size : checked_add(size, floor_mod(-size, kHugePage));
}

Packing::Packing(std::span<const int64_t> sizes) {
  for (const int64_t piece_size : sizes) add(piece_size);
}

Packing::Packing(std::span<const std::span<const std::byte>> pieces) {
  for (const auto piece : pieces) add(std::ssize(piece));
}

void Packing::add(int64_t piece_size) {
  check<InvalidInput>(piece_size >= 0, "a buffer has the negative size {}", piece_size);
  offsets.push_back(size);
  size = checked_add(size, checked_add(piece_size, floor_mod(-piece_size, kCacheLine)));
}

void make_contiguous(std::span<Tensor> tensors) {
  std::vector<int64_t> sizes;
  for (const Tensor& tensor : tensors) sizes.push_back(std::ssize(tensor.bytes()));
  const Packing packing(sizes);
  const auto block = std::make_shared<Block>(round_to_huge_pages(packing.size));
  for (size_t i = 0; i < tensors.size(); ++i) {
    std::byte* place = block->data() + packing.offsets[i];
    std::ranges::copy(tensors[i].bytes(), place);
    tensors[i] = Tensor(tensors[i].type(), tensors[i].shape(), {block, place});
  }
}

Tensor Recycler::allocate(ElementType type, std::vector<int64_t> shape) const {
  const int64_t size = std::ssize(Tensor(type, shape, nullptr).bytes());
  std::unique_ptr<Block> block = dropped_->take();
  // A result that is kept for long must not pin much more than its own size.
  if (!block || block->size() < size || block->size() / 2 > size) block = std::make_unique<Block>(size);

  std::byte* data = block->data();
  auto give_back = [block = std::move(block), dropped = std::weak_ptr(dropped_)](void*) mutable {
    if (const auto shelf = dropped.lock()) shelf->put(std::move(block));
  };
  return Tensor(type, std::move(shape), std::shared_ptr<void>(data, std::move(give_back)));
}

}  // namespace intarsia::runtime
