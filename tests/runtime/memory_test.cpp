#include "runtime/memory.h"

#include <new>

#include "runtime/fixtures.h"

namespace intarsia::runtime::fixtures {
namespace {

TEST(Block, IsAlignedAndWritableToItsEnd) {
  for (const int64_t size : {int64_t{1}, kHugePage - 1, kHugePage, 2 * kHugePage + 5}) {
    const Block block(size);
    std::ranges::fill(block.bytes(), std::byte{7});
    EXPECT_EQ(std::ranges::count(block.bytes(), std::byte{7}), size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block.data()) % (size < kHugePage ? kCacheLine : kHugePage), 0);
  }
}

TEST(Block, ThrowsWhenMemoryRunsOut) { EXPECT_THROW(Block(int64_t{1} << 60), std::bad_alloc); }

TEST(Shelf, KeepsTheNewestObjects) {
  Shelf<int> shelf(2);
  for (const int value : {1, 2, 3}) shelf.put(std::make_unique<int>(value));
  EXPECT_EQ(*shelf.take(), 3);
  EXPECT_EQ(*shelf.take(), 2);
  EXPECT_EQ(shelf.take(), nullptr);
}

TEST(Recycler, ReusesOnlyDroppedMemoryOfALikeSize) {
  const Recycler recycler;
  const Tensor kept = recycler.allocate(ElementType::F32, {1000});
  const void* dropped = recycler.allocate(ElementType::F32, {1000}).data().get();
  EXPECT_NE(dropped, kept.data().get());
  EXPECT_EQ(recycler.allocate(ElementType::F32, {900}).data().get(), dropped);
  EXPECT_NE(recycler.allocate(ElementType::F32, {10}).data().get(), dropped);
}

TEST(MakeContiguous, PacksTensorsAndReleasesTheOriginals) {
  std::vector<Tensor> tensors = {counting({3}), counting({0}), counting({2, 10}, 5), counting({1}, 9)};
  const std::weak_ptr<void> original = tensors[2].data();
  make_contiguous(tensors);

  EXPECT_TRUE(original.expired());
  EXPECT_EQ(values(tensors[2]), values(counting({2, 10}, 5)));
  EXPECT_EQ(tensors[2].bytes().data() - tensors[0].bytes().data(), 64);
  EXPECT_EQ(tensors[3].bytes().data() - tensors[0].bytes().data(), 192);
}

}  // namespace
}  // namespace intarsia::runtime::fixtures
