#include "kernel/simulator_fixture.h"

namespace intarsia::test {
namespace {

using testing::ElementsAre;

constexpr ThreadedKernel kBlock{.threads = 4, .blocks = 1};
constexpr ThreadedKernel kGrid{.threads = 1, .blocks = 3};

const std::string kShared = R"(%s: i32[4] = buffer.shared {"A"} from "k.py:1" )";
const std::string kWriteOwn = R"(store.scalar %s[t], %own from "k.py:2" )";
const std::string kReadOther = R"(%v: i32 = load.scalar %s[3 - t] from "k.py:3" )";

TEST(SimulatedRaces, NameThreadsElementAndLines) {
  kBlock.expect_error(kShared + kWriteOwn + kReadOther,
                      "k.py:3: data race: thread 0 reads element [3] of the shared buffer of k.py:1, which "
                      "thread 3 writes at k.py:2 with no barrier in between");
  kBlock.expect_error(kShared + kReadOther + kWriteOwn, "which thread 3 reads at k.py:3");
  kBlock.expect_error(R"(%s: i32[2, 3] = buffer.shared {"BA"} store.scalar %s[1, 2], %own from "k.py:2")",
                      "thread 1 writes element [1, 2] of a shared buffer, which thread 0 writes");
  kBlock.expect_error<InternalError>("store.scalar %y[0], %own", "data race");
}

TEST(SimulatedRaces, EndAtABarrier) {
  EXPECT_THAT(kBlock
                  .run(kShared + kWriteOwn + "barrier " + kReadOther + "barrier " + kWriteOwn +
                       "store.scalar %y[t], %v")
                  .first(4),
              ElementsAre(3, 2, 1, 0));
}

TEST(SimulatedRaces, AreNotHiddenByAThreadsOwnRead) {
  for (const std::string writer : {"0 >= t", "t >= 3"}) {
    kBlock.expect_error("%v: i32 = load.scalar %y[0] %c: bool = test {" + writer +
                            R"(} store.scalar %y[0], %one, %c from "k.py:2")",
                        "data race");
  }
}

TEST(SimulatedRaces, SpareEqualWritesAndAtomics) {
  for (const ThreadedKernel& kernel : {kBlock, kGrid}) {
    kernel.run("store.scalar %y[0], %one %old: i32 = atomic.add %y[1], %one");
    kernel.expect_error(R"(%old: i32 = atomic.add %y[1], %one %v: i32 = load.scalar %y[1] from "k.py:2")",
                        "data race");
  }
}

TEST(SimulatedRaces, CrossBlocksOnlyInGlobalMemory) {
  kGrid.expect_error(
      R"(
      %v: i32 = load.scalar %y[b + 1] from "k.py:2"
      barrier
      store.scalar %y[b], %v from "k.py:4")",
      "thread 0 of block 1 writes element [1] of argument 1, which thread 0 of block 0 reads at "
      "k.py:2 and nothing orders blocks");
  ThreadedKernel(4, 2).run(kShared + kWriteOwn + "barrier " + kReadOther);
}

TEST(SimulatedRaces, CrossBuffersThatOverlap) {
  kBlock.expect_error(R"(
      %at: i64 = constant {16}
      %p: i32[4] = buffer.shared %at {"A"}
      %q: i8[16] = buffer.shared %at {"A"}
      %v: i8 = load.scalar %q[t + 5] from "k.py:3"
      store.scalar %p[t], %own from "k.py:4")",
                      "thread 1 writes element [1] of a shared buffer, which thread 0 reads at k.py:3");
}

/// Two groups of copies, one for each half of `%s`. The last thread's second copy is masked.
const std::string kCopies = R"(
    %s: i32[32] = buffer.shared {"A"}
    %inside: bool = test {2 >= t}
    async.copies { copy_async (l < 4) %s[t * 4 + l], %x[t * 4 + l + 100] from "k.py:2" }
    async.copies { copy_async (l < 4) %s[t * 4 + l + 16], %x[t * 4 + l + 2036], %inside from "k.py:3" }
)";

std::string copy_out(const std::string& subscript) {
  return " %v: i32 = load.scalar %s[" + subscript + "] store.scalar %y[t], %v";
}

TEST(SimulatedCopies, ArriveGroupByGroup) {
  EXPECT_THAT(kBlock.run(kCopies + "wait.copies {1}" + copy_out("t * 4")).first(4),
              ElementsAre(100, 104, 108, 112));
  EXPECT_THAT(kBlock.run(kCopies + "wait.copies {0} barrier" + copy_out("31 - t * 4")).first(4),
              ElementsAre(0, 2047, 2043, 2039));
  kBlock.expect_error(kCopies + "wait.copies {1} barrier" + copy_out("t * 4 + 16"),
                      "which thread 0 copies to at k.py:3 and has not waited for");
  kBlock.expect_error(kCopies + "store.scalar %s[t * 4], %one", "has not waited for");
}

TEST(SimulatedCopies, ReachOtherThreadsAtTheBarrierAfterTheWait) {
  kBlock.expect_error(kCopies + "barrier wait.copies {0}" + copy_out("0"),
                      "which thread 0 copies to at k.py:2 with no barrier since it waited");
}

TEST(SimulatedCopies, MustNotOvertakeReads) {
  kBlock.expect_error(kCopies + R"(wait.copies {0} barrier
      %v: i32 = load.scalar %s[15 - t] from "k.py:6"
      async.copies { copy_async (l < 4) %s[t * 4 + l], %x[l] })",
                      "reads at k.py:6 with no barrier");
}

TEST(SimulatedCopies, DoNotOutliveTheirBlock) { ThreadedKernel(4, 2).run(kCopies); }

}  // namespace
}  // namespace intarsia::test
