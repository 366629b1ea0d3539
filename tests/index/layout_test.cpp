#include "index/layout.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "index/formulas.h"

namespace intarsia::index {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array kLayouts{"NCHW",   "NHWC",     "WHCN",     "NCHW4c",     "NC4cHW",
                              "NHWC1c", "NCHW2n4c", "CNHW2c3c", "NCHW2c3n2c", "HWNC3h2w"};

Layout nchw(std::string_view text) { return Layout::parse(text, "NCHW"); }

TEST(Layout, PutsElementsWhereItsNameSays) {
  const Exprs shape{2, 58, 5, 7};
  const Exprs point{1, 37, 2, 3};
  EXPECT_EQ(nchw("NCHW").offset(shape, point), ((58 + 37) * 5 + 2) * 7 + 3);
  EXPECT_EQ(nchw("NHWC").offset(shape, point), ((5 + 2) * 7 + 3) * 58 + 37);
  EXPECT_EQ(nchw("NCHW16c").offset(shape, point), (((4 + 2) * 5 + 2) * 7 + 3) * 16 + 5);
  EXPECT_EQ(nchw("NCHW16c").stored_shape(shape), (Exprs{2, 4, 5, 7, 16}));
  EXPECT_EQ(nchw("NCHW4c2c").stored_shape(shape), (Exprs{2, 8, 5, 7, 4, 2}));
}

TEST(Layout, GivesEachElementOnePlaceAndLeavesPaddingUndefined) {
  for (const Exprs& shape : {Exprs{2, 7, 3, 5}, Exprs{4, 4, 4, 4}, Exprs{3, 3, 3, 3}, Exprs{1, 1, 1, 1}}) {
    for (const char* name : kLayouts) {
      SCOPED_TRACE(fmt::format("{} of [{}]", name, join(shape)));
      const Layout layout = nchw(name);
      const IndexMap inverse = layout.inverse(shape);
      int64_t elements = 0;
      for (int64_t place = 0; place < constant_value(layout.stored_size(shape)); ++place) {
        const IndexMap element = inverse.at(delinearize(place, layout.stored_shape(shape)));
        if (element.defined.never()) continue;
        ++elements;
        ASSERT_TRUE(std::ranges::equal(element.results, shape, provably_within));
        ASSERT_EQ(layout.offset(shape, element.results), place);
      }
      EXPECT_EQ(product(shape), elements);
    }
  }
}

TEST(Layout, CancelsAgainstItsInverseWithFreeSizes) {
  const Expr n = Variable::size("n");
  const Expr m = Variable::size("m");
  for (const Exprs& shape : {Exprs{n, 58, m, 7}, Exprs{n, m, 5, 5}, Exprs{n, n, n, n}}) {
    for (const char* name : kLayouts) {
      const Layout layout = nchw(name);
      const IndexMap inverse = layout.inverse(shape);
      EXPECT_EQ(layout.offset(shape, inverse.results),
                linearize(to_exprs(inverse.domain), layout.stored_shape(shape)))
          << name << " of " << join(shape);
    }
  }
}

TEST(Layout, NeedsNoPredicateWhereTheBlocksDivide) {
  const Expr n = Variable::size("n");
  EXPECT_TRUE(nchw("NCHW16c").inverse(Exprs{n, 64, 7, 7}).defined.always());
  EXPECT_TRUE(nchw("NCHW16c").inverse(Exprs{1, n * 32, 7, 7}).defined.always());
  EXPECT_FALSE(nchw("NCHW16c").inverse(Exprs{n, 58, 7, 7}).defined.always());
}

TEST(Layout, StoresNothingOfAnEmptyTensorAndOneElementOfAScalar) {
  EXPECT_EQ(nchw("NCHW16c").stored_size(Exprs{2, 0, 3, 3}), 0);
  EXPECT_EQ(Layout().stored_size({}), 1);
  EXPECT_EQ(Layout().offset({}, {}), 0);
}

TEST(Layout, PrintsWhatItParses) {
  for (const char* name : kLayouts) EXPECT_EQ(nchw(name).to_string("NCHW"), name);
  EXPECT_EQ(nchw("NHWC8c").to_string(), "ACDB8b");
  EXPECT_EQ(nchw("NCHW"), Layout::row_major(4));
  EXPECT_EQ(nchw("NHWC"), Layout::ordered(std::array{0, 2, 3, 1}));
}

TEST(Layout, RefusesMalformedNames) {
  for (const char* name :
       {"NCHX", "NCHWc", "NCHW0c", "NCHW-4c", "NCHW4C", "NCHW4", "NC HW", "NCHW99999999999999999999c"}) {
    EXPECT_THAT([&] { nchw(name); }, ThrowsMessage<InvalidInput>(HasSubstr("not a layout of the axes NCHW")))
        << name;
  }
}

TEST(Layout, RefusesDigitsThatDoNotMakeALayout) {
  EXPECT_THAT([] { nchw("NCW"); }, ThrowsMessage<InvalidInput>(HasSubstr("leaves out an axis")));
  EXPECT_THAT([] { nchw("NCHWC"); }, ThrowsMessage<InvalidInput>(HasSubstr("each axis once")));
  EXPECT_THAT([] { nchw("N4cCHW"); }, ThrowsMessage<InvalidInput>(HasSubstr("before its blocks")));
  EXPECT_THAT([] { nchw("NCHW").stored_shape(Exprs{2, 3}); },
              ThrowsMessage<InternalError>(HasSubstr("a layout of rank 4 for a tensor of rank 2")));
}

}  // namespace
}  // namespace intarsia::index
