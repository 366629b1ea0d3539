// What kernels with several threads compute, in tile form and in GPU form.

#include "kernel/simulator_fixture.h"

namespace intarsia::test {
namespace {

using testing::ElementsAre;

constexpr ThreadedKernel kTile{.threads = 4};
constexpr ThreadedKernel kGpu{.threads = 4, .blocks = 1};

TEST(SimulatedTiles, DealIterationsToThreadsInTurn) {
  EXPECT_THAT(kTile.run("spread (i < 2, j < 3) {\"\"} { store.scalar %y[i * 3 + j], %own }").first(7),
              ElementsAre(0, 1, 2, 3, 0, 1, 0));
}

TEST(SimulatedTiles, StoreOnceButUpdateInEveryThread) {
  const auto outcome = kTile.run(R"(
      %old: i32 = load.scalar %y[0]
      %new: i32 = apply.add %old, %one
      store.scalar %y[0], %new
      accumulate.add %y[1], %one
      %ticket: i32 = atomic.add %y[2], %one
      accumulate.max %y[3], %ticket
      barrier)");
  EXPECT_THAT(outcome.first(4), ElementsAre(1, 4, 4, 3));
  EXPECT_TRUE(outcome.report.lines.empty());
  EXPECT_EQ(outcome.report.barriers, 0);
}

TEST(SimulatedTiles, StartEachBlockUninitialised) {
  for (const std::string memory : {"shared", "fragment", "local"}) {
    kTile.expect_error("%s: i32[1] = buffer." + memory + R"( {"A"}
        for.parallel (i < 2) {
          %first: bool = test {0 >= i}
          store.scalar %s[0], %one, %first
          %v: i32 = load.scalar %s[0] from "k.py:4"
          store.scalar %y[i], %v from "k.py:5"
        })",
                       "k.py:5: an unspecified value is stored to element [1] of argument 1 in thread 0: it "
                       "comes from uninitialised memory, or a masked access, at k.py:4");
  }
}

TEST(SimulatedTiles, LeaveOutTheTermsThatAGemmMasks) {
  // a is {{0, 1, 2}, {3, 4, 5}}, and b is its transpose. The second step has one term.
  EXPECT_THAT(kTile
                  .run(R"(
      %a: i32[2, 3] = buffer.shared {"AB"}
      %c: i32[2, 2] = buffer.fragment {"AB"}
      swizzle %a
      spread (i < 2, k < 3) {""} {
        %v: i32 = load.scalar %x[i * 3 + k]
        store.scalar %a[i, k], %v
      }
      spread (i < 2, j < 2) {""} { store.scalar %c[i, j], %one }
      pipeline (step < 2) {2} {
        gemm.square (i < 2, j < 2, k < 2) %c[i, j], %a[i, step * 2 + k], %a[j, step * 2 + k] {2 >= step * 2 + k}
      }
      spread (i < 2, j < 2) {""} {
        %v: i32 = load.scalar %c[i, j]
        store.scalar %y[i * 2 + j], %v
      })")
                  .first(4),
              ElementsAre(6, 15, 15, 51));
}

TEST(SimulatedTiles, CarryUninitialisedFactorsIntoTheProduct) {
  kTile.expect_error(R"(
      %a: i32[2, 2] = buffer.shared {"AB"}
      %c: i32[2, 2] = buffer.fragment {"AB"}
      spread (i < 2, j < 2) {""} { store.scalar %c[i, j], %one }
      gemm.square (i < 2, j < 2, k < 2) %c[i, j], %a[i, k], %a[k, j] {0 >= 0} from "k.py:3"
      %v: i32 = load.scalar %c[0, 0]
      store.scalar %y[0], %v)",
                     "at k.py:3");
}

TEST(SimulatedThreads, DivergeAndMeetAgain) {
  EXPECT_THAT(kGpu.run(R"(
      %go: bool[1] = buffer.local {"A"}
      for.serial (i < t) { accumulate.add %y[t], %one }
      %odd: bool = test {t % 2 >= 1}
      if %odd { store.scalar %y[t + 4], %own } else { store.scalar %y[t + 4], %one }
      store.scalar %go[0], %odd
      while %go[0] {
        %old: i32 = atomic.add %y[t + 8], %one
        %more: bool = apply.less %old, %own
        store.scalar %go[0], %more
      }
      barrier)")
                  .first(12),
              ElementsAre(0, 1, 2, 3, 1, 1, 1, 3, 0, 2, 0, 4));
}

TEST(SimulatedThreads, HaveTheirOwnIndices) {
  EXPECT_THAT(ThreadedKernel(2, 2)
                  .run(R"(
      let (p < 4) {b * 2 + t}
      %v: i32 = load.scalar %x[3 - p]
      bind (q < 4) %v {"no such row"}
      %pair: i32[2] = load.contiguous (l < 2) %x[p * 2 + l]
      %second: i32 = shuffle %pair, %pair {1}
      store.scalar %y[q], %second)")
                  .first(4),
              ElementsAre(7, 5, 3, 1));
}

TEST(SimulatedThreads, ExchangeWithinAWarp) {
  const ThreadedKernel kernel{64, 1};
  const auto y = kernel.run("%v: i32 = exchange %own {17} store.scalar %y[t], %v").y;
  for (int thread = 0; thread < 64; ++thread) EXPECT_EQ(y[thread], thread ^ 17);
  kernel.run("%c: bool = test {t >= 32} if %c { %v: i32 = exchange %own {1} }");
  kernel.expect_error(
      R"(%c: bool = test {40 >= t} if %c { %v: i32 = exchange %own {1} from "k.py:2" })",
      "k.py:2: only some threads of warp 1 reach this exchange: thread 32 does, and thread 41");
}

TEST(SimulatedThreads, MustAllReachABarrier) {
  kGpu.expect_error(
      R"(for.serial (i < t + 1) { barrier from "k.py:2" })",
      "k.py:2: only 3 of the 4 threads reach this barrier: thread 1 does, and thread 0 does not");
  kGpu.expect_error<InternalError>("for.serial (i < t + 1) { barrier }", "only 3 of the 4 threads");
}

TEST(SimulatedThreads, NeedAlignedVectors) {
  kGpu.expect_error<InternalError>("%v: i32[2] = load.contiguous (l < 2) %x[t + l]",
                                   "8 bytes at byte 4 is misaligned");
  kGpu.expect_error<InternalError>("%v: i32[3] = load.contiguous (l < 3) %x[l]",
                                   "no access is 12 bytes wide");
  kGpu.expect_error<InternalError>("%v: i32[8] = load.contiguous (l < 8) %x[l]",
                                   "no access is 32 bytes wide");
  kGpu.expect_error<InternalError>(R"(
      %at: i64 = constant {4}
      %s: i32[4] = buffer.shared %at {"A"}
      %v: i32[4] = load.contiguous (l < 4) %s[l])",
                                   "16 bytes at byte 4 is misaligned");
  kGpu.run("%v: i32[3] = load.gather (l < 3) %x[t + l]");
}

TEST(SimulatedThreads, CannotReadWhatAnotherBufferWrote) {
  const std::string overlap = R"(
      %low: i64 = constant {0}
      %high: i64 = constant {8}
      %p: i32[4] = buffer.shared %low {"A"}
      %q: i32[4] = buffer.shared %high {"A"}
      store.scalar %p[t], %own
      barrier
      store.scalar %q[t], %own
      barrier
  )";
  EXPECT_THAT(kGpu.run(overlap + "%v: i32 = load.scalar %p[t % 2] store.scalar %y[t], %v").first(4),
              ElementsAre(0, 1, 0, 1));
  kGpu.expect_error(overlap + R"(%v: i32 = load.scalar %p[t] from "k.py:7" store.scalar %y[t], %v)",
                    "in thread 2: it comes from uninitialised memory, or a masked access, at k.py:7");
}

TEST(SimulatedThreads, NameTheReadBehindABranchOrAnAddress) {
  for (const std::string use :
       {"%c: bool = apply.less %v, %one if %c { }", R"(bind (k < 4) %v {"no such row"})"}) {
    kGpu.expect_error(R"(%s: i32[1] = buffer.shared {"A"} %v: i32 = load.scalar %s[0] from "k.py:2" )" + use,
                      "k.py:2: an unspecified value decides what happens");
  }
}

TEST(SimulatedThreads, KeepTheBitsOfHalves) {
  const Tensors arguments{vector_of<uint16_t>(ElementType::F16, {0x3c00, 0x7c01}),
                          poisoned(ElementType::U16, {2}), poisoned(ElementType::F32, {2})};
  simulate_text(R"(
      %x: f16[2] = buffer.input {"A"}
      %bits: u16[2] = buffer.output {"A"}
      %wide: f32[2] = buffer.output {"A"}
      thread (t < 2) block (b < 1)
      %v: f16 = load.scalar %x[t]
      %u: u16 = apply.bitcast %v
      %w: f32 = apply.cast %v
      store.scalar %bits[t], %u
      store.scalar %wide[t], %w)",
                arguments);
  EXPECT_THAT(arguments[1].elements<uint16_t>(), ElementsAre(0x3c00, 0x7c01));
  EXPECT_THAT(arguments[2].elements<float>(), ElementsAre(1, testing::IsNan()));
}

/// Three threads pass a byte each through one shared word, and then read byte `wanted` of it.
std::vector<uint8_t> pass_bytes(const std::string& wanted) {
  const Tensors arguments{vector_of<uint8_t>(ElementType::U8, {5, 6, 7}), poisoned(ElementType::U8, {3})};
  simulate_text(R"(
      %x: u32[1] = buffer.input {"A"}
      %y: u32[1] = buffer.output {"A"}
      %s: u32[1] = buffer.shared {"A"}
      thread (t < 3) block (b < 1)
      %byte: u32 = constant {255}
      %all: u32 = constant {4294967295}
      %position: i32 = index {t * 8}
      %shift: u32 = apply.cast %position
      %mine: u32 = apply.shift_left %byte, %shift
      %others: u32 = apply.xor %mine, %all
      %word: u32 = load.scalar %x[0]
      %part: u32 = apply.and %word, %mine
      %0: u32 = atomic.and %s[0], %others
      %1: u32 = atomic.or %s[0], %part
      barrier
      %packed: u32 = load.scalar %s[0]
      %wanted: i32 = index {8 * ()" +
                    wanted + R"()}
      %down: u32 = apply.cast %wanted
      %lowered: u32 = apply.shift_right %packed, %down
      %narrow: u8 = apply.cast %lowered
      %value: u32 = apply.cast %narrow
      %raised: u32 = apply.shift_left %value, %shift
      %2: u32 = atomic.and %y[0], %others
      %3: u32 = atomic.or %y[0], %raised)",
                arguments);
  const std::span<uint8_t> y = arguments[1].elements<uint8_t>();
  return {y.begin(), y.end()};
}

TEST(SimulatedThreads, KnowWhichBytesOfAWordAreSet) {
  EXPECT_THAT(pass_bytes("2 - t"), ElementsAre(7, 6, 5));
  EXPECT_THROW(pass_bytes("3 - t"), InternalError);
}

}  // namespace
}  // namespace intarsia::test
