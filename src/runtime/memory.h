#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "intarsia/tensor.h"
#include "runtime/shelf.h"

namespace intarsia::runtime {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kHugePage = int64_t{2} << 20;

/// Uninitialised memory, aligned to a cache line. Whole huge pages are asked for as such: they are filled
/// several times faster, and a network's weights and activations then fit the TLB.
class Block {
 public:
  explicit Block(int64_t size);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  std::byte* data() const { return bytes_.data(); }
  int64_t size() const { return std::ssize(bytes_); }
  std::span<std::byte> bytes() const { return bytes_; }

  /// For a caller about to fill a large block from the front: until the result is dropped, another thread
  /// faults pages in from the back. In a virtual machine, a first touch can cost 20 times the filling.
  [[nodiscard]] std::jthread prefault() const;

 private:
  std::span<std::byte> bytes_;
};

/// `size`, rounded up to whole huge pages unless most of the first would be waste.
int64_t round_to_huge_pages(int64_t size);

/// Pieces laid end to end, each at a multiple of the cache line.
struct Packing {
  explicit Packing(std::span<const int64_t> sizes);
  explicit Packing(std::span<const std::span<const std::byte>> pieces);

  std::vector<int64_t> offsets;
  int64_t size = 0;

 private:
  void add(int64_t piece_size);
};

/// Moves tensors into one Block, in order. Each is released once copied, so they are never all held twice.
void make_contiguous(std::span<Tensor> tensors);

/// Allocates tensors, reusing the memory of those that were dropped: fresh pages cost more than a small
/// network's kernels do. The tensors may outlive it.
class Recycler {
 public:
  Tensor allocate(ElementType type, std::vector<int64_t> shape) const;

 private:
  // A caller's loop usually holds the last result while it computes the next.
  static constexpr size_t kKept = 2;

  std::shared_ptr<Shelf<Block>> dropped_ = std::make_shared<Shelf<Block>>(kKept);
};

}  // namespace intarsia::runtime
