// The exact forms and proofs that later passes rely on.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "index/formulas.h"
#include "index/tape.h"

namespace intarsia::index {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();

/// Has the sizes n and m, and i < n, j < m, a < 4 and b < 7.
class Exact : public testing::Test, public Space {};

TEST_F(Exact, EightChannelsOfABlockOfSixteenAreConsecutive) {
  const Variable t("t", 8);
  const Variable l("l", 8);
  const Expr c = t * 8 + l;
  const Expr offset = c / 16 * 784 + c % 16;
  EXPECT_EQ(to_string(offset), "(t / 2) * 784 + (t % 2) * 8 + l");
  EXPECT_EQ(stride(offset, l), Expr(1));
  EXPECT_EQ(stride(offset, t), std::nullopt);
}

TEST_F(Exact, ASwizzleKeepsItsGroupsTogether) {
  const Expr column = b * 4 + a;
  EXPECT_EQ(stride(((column / 4) ^ (i % 8)) * 4 + column % 4, a), Expr(1));
}

TEST_F(Exact, AChannelShuffleIsAffineInEachHalf) {
  const Variable pair("pair", 58);
  const Variable half("half", 2);
  const Expr c = pair * 2 + half;
  EXPECT_EQ(c % 2 * 58 + c / 2, half * 58 + pair);
}

TEST_F(Exact, DivisionRoundsDown) {
  EXPECT_EQ(Expr(-7) / 2, -4);
  EXPECT_EQ(Expr(-7) % 2, 1);
  EXPECT_EQ((a - 4) / 4, -1);
  EXPECT_EQ((a - 4) % 4, a);
  EXPECT_EQ(ceil_div(n * 16, 16), n);
}

TEST_F(Exact, DivisionBySizesCancels) {
  EXPECT_EQ((i * m + j) / m, i);
  EXPECT_EQ((i * m + j) % m, j);
  EXPECT_EQ(n * m * 12 / (m * 4), n * 3);
  EXPECT_EQ((n * m + n) / (m + 1), n);
  EXPECT_EQ(((a * n + i) * m + j) / (n * m), a);
}

TEST_F(Exact, NestedDigitsMerge) {
  EXPECT_EQ(i / 4 / 3, i / 12);
  EXPECT_EQ(i % 12 % 4, i % 4);
  EXPECT_EQ(i % 12 / 4, i / 4 % 3);
  EXPECT_EQ(i / 12 * 12 + i / 4 % 3 * 4 + i % 4, i);
  EXPECT_EQ(ceil_div(ceil_div(n, 2), 2), ceil_div(n, 4));
}

TEST_F(Exact, ChoicesThatRangesDecideVanish) {
  EXPECT_EQ(min(i, n - 1), i);
  EXPECT_EQ(max(a - 3, 0), 0);
  EXPECT_EQ(select(n - 1 - i, a, b), a);
  EXPECT_EQ(select(i - n, a, b), b);
  EXPECT_EQ(pick(Exprs{n, m, 5}, 1), m);
  EXPECT_EQ(lookup({3, 3, 3, 3, 9}, a), 3);
  EXPECT_EQ(lookup({1, 2, 3}, 7), 3);
  EXPECT_EQ(min(n, m), min(m, n));
  EXPECT_EQ(Expr(Variable("only", 1)), 0);
}

TEST_F(Exact, ProvesThatAccessesStayInside) {
  EXPECT_TRUE(provably_within(i * m + j, n * m));
  EXPECT_TRUE(provably_within(n - 1 - i, n));
  EXPECT_TRUE(provably_within(i / 16, ceil_div(n, 16)));
  EXPECT_TRUE(provably_within(Variable("tile", n / 4) * 4 + a, n));
  EXPECT_TRUE(provably_within(Variable("flat", n * m) / m, n));
  EXPECT_TRUE(provably_within(Variable("window", (n - 4) / 2 + 1) * 2 + a, n));
  EXPECT_FALSE(provably_within(Variable("tile", ceil_div(n, 4)) * 4 + a, n));
}

TEST_F(Exact, ASizeMayBeZero) {
  EXPECT_FALSE(provably_nonnegative(n - 1));
  EXPECT_EQ(Substitution(n, 0)(ceil_div(n, 16)), 0);
  EXPECT_NO_THROW(Substitution(n, 0)(b / n + b % n));
}

TEST_F(Exact, SentinelsMeetMinAndMaxWithoutOverflow) {
  EXPECT_EQ(min(n * m, kMost), n * m);
  EXPECT_EQ(max(n * m - 5, kLeast), n * m - 5);
  EXPECT_EQ(max(-(n * m), kLeast), -(n * m));
}

TEST_F(Exact, OverflowIsRefused) {
  EXPECT_THROW(Expr(kMost) + 1, InvalidInput);
  EXPECT_THROW(n * kMost * 2, InvalidInput);
  EXPECT_THROW(-Expr(kLeast), InvalidInput);
  EXPECT_THROW(evaluate(n * m, [](const Variable&) { return int64_t{1} << 40; }), InvalidInput);
}

TEST_F(Exact, VariablesDifferByNameOrExtent) {
  EXPECT_EQ(Variable("a", 4), a);
  EXPECT_NE(Variable("a", 5), a);
  EXPECT_NE(Variable("c", 4), a);
}

TEST_F(Exact, VariablesAreFoundInsideAtomsButNotInsideExtents) {
  Variables found;
  collect_variables(min(i, b) + i / m, found);
  EXPECT_THAT(found, UnorderedElementsAre(i, b, m));
  EXPECT_TRUE(depends_on(min(i, b), b));
  EXPECT_FALSE(depends_on(min(i, b), n));
}

TEST_F(Exact, SubstitutionReplacesAllAtOnce) {
  const Variable c("c", 4);
  Substitution exchange(Variables{a, c}, Exprs{c, a});
  EXPECT_EQ(exchange(a * 4 + c / 2), c * 4 + a / 2);
  exchange.erase(a);
  EXPECT_EQ(exchange(a * 4 + c), a * 5);
}

TEST_F(Exact, PrintsAsOneWouldWrite) {
  EXPECT_EQ(to_string(j + i * m - a * 2 - 1), "i * m + j - a * 2 - 1");
  EXPECT_EQ(to_string(-(i / 2)), "-(i / 2)");
  EXPECT_EQ(to_string(i), "i < n");
  EXPECT_EQ(to_string(Predicate::within(i + a - 1, n)), "a + i >= 1 and n >= a + i");
}

TEST_F(Exact, BadTextIsRefused) {
  EXPECT_THAT([&] { parse("a + z"); }, ThrowsMessage<InvalidInput>(HasSubstr("unknown variable 'z'")));
  EXPECT_THAT([&] { parse("min(a)"); }, ThrowsMessage<InvalidInput>(HasSubstr("no function 'min' takes 1")));
  EXPECT_THAT([&] { parse("(a\n+ b"); }, ThrowsMessage<InvalidInput>(HasSubstr("line 2: expected ')'")));
  EXPECT_THROW(parse("lookup([], a)"), InvalidInput);
  EXPECT_THROW(parse("99999999999999999999"), InvalidInput);
}

TEST_F(Exact, ATapeComputesSharedPartsOnce) {
  Tape tape;
  const Tape::Slot input = tape.add_input(n);
  tape.define(m, n / 3);
  const std::array results{tape.add(m + 1), tape.add(n / 3 * 2)};
  EXPECT_EQ(std::ranges::count(tape.steps(), Tape::Opcode::FloorDiv, &Tape::Step::opcode), 1);
  tape[input] = 14;
  tape.run();
  EXPECT_THAT((std::array{tape[results[0]], tape[results[1]]}), ElementsAre(5, 8));
  EXPECT_THAT([&] { tape.add(a); }, ThrowsMessage<InternalError>(HasSubstr("a has no value")));
}

}  // namespace
}  // namespace intarsia::index
