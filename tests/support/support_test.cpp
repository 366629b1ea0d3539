#include <gtest/gtest.h>

#include "intarsia/tensor.h"
#include "support/arithmetic.h"

namespace intarsia {
namespace {

TEST(Arithmetic, DivisionRoundsDown) {
  EXPECT_EQ(floor_div(-7, 2), -4);
  EXPECT_EQ(floor_mod(-7, 2), 1);
  EXPECT_EQ(ceil_div(7, 2), 4);
  EXPECT_EQ(ceil_div(-7, 2), -3);
  EXPECT_EQ(ceil_div(INT64_MAX, 8), int64_t{1} << 60);
  EXPECT_EQ(floor_div(7, 0), 7);
}

TEST(ElementTypes, AreFoundByEitherName) {
  EXPECT_EQ(find_element_type("f32"), ElementType::F32);
  EXPECT_EQ(find_element_type("uint16"), ElementType::U16);
  EXPECT_EQ(find_element_type("complex64"), std::nullopt);
}

TEST(Tensor, RefusesImpossibleShapes) {
  EXPECT_THROW(Tensor(ElementType::F32, {-1}), InvalidInput);
  EXPECT_THROW(Tensor(ElementType::F32, {int64_t{1} << 40, int64_t{1} << 40}), InvalidInput);
}

TEST(Errors, GainContextAndKeepTheirType) {
  try {
    with_context([] { return "node 'a'"; }, [] { fail<Unsupported>("no {}", "strings"); });
    FAIL();
  } catch (const Unsupported& error) {
    EXPECT_STREQ(error.what(), "node 'a': no strings");
  }
}

}  // namespace
}  // namespace intarsia
