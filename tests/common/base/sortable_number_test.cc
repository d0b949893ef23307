#include "common/base/sortable_number.h"

#include <cstdint>
#include <random>
#include <string>
#include <utility>

#include "gtest/gtest.h"

namespace fieldstone {
namespace {

TEST(SortableNumberTest, IntegersOfAnySizeKeepTheirOrderAndDigits) {
  std::string previous;
  for (const char* text : {"-1.7976931348623158e+308", "-1e+300",
                           "-18446744073709551617",    "-18446744073709551616",
                           "-9007199254740995",        "-9007199254740994",
                           "-9007199254740993.5",      "-9007199254740993",
                           "-9007199254740992",        "-9007199254740991.5",
                           "-9007199254740991",        "0",
                           "9007199254740991",         "9007199254740991.5",
                           "9007199254740992",         "9007199254740993",
                           "9007199254740993.5",       "9007199254740994",
                           "9007199254740995",         "9223372036854775807",
                           "9223372036854775808",      "99999999999999991611392",
                           "99999999999999999999999",  "1e+23",
                           "100000000000000000000001", "1e+300"}) {
    const std::string encoded = EncodeNumber(text).value_or("");
    EXPECT_LT(std::exchange(previous, encoded), encoded) << text;
    EXPECT_EQ(FormatEncodedNumber(encoded), text);
  }
}

TEST(SortableNumberTest, EveryNotationOfAnIntegerIsEqual) {
  for (const char* text : {" +9007199254740993 ", "09007199254740993", "9007199254740993.000",
                           "9.007199254740993e15", "90071992547409930E-1", "0x20000000000001"}) {
    EXPECT_EQ(EncodeNumber(text), EncodeNumber("9007199254740993")) << text;
    EXPECT_NE(EncodeNumber(text), EncodeNumber("9007199254740992")) << text;
  }
}

TEST(SortableNumberTest, NeighbouringIntegersCompareAsInt64) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 5000; ++i) {
    const int64_t a = static_cast<int64_t>(random()) >> (1 + random() % 14);
    const int64_t b = a + static_cast<int64_t>(random() % 2001) - 1000;
    const std::string encoded = EncodeInteger(std::to_string(a)).value_or("");
    ASSERT_EQ(encoded < EncodeInteger(std::to_string(b)), a < b) << a << " " << b;
    ASSERT_EQ(FormatEncodedNumber(encoded), std::to_string(a));
  }
}

TEST(SortableNumberTest, EncodeIntegerRefusesFractionsOverflowAndRoundedNotations) {
  for (const auto& [text, expected] : {std::pair("-9223372036854775808", "-9223372036854775808"),
                                       {"9223372036854775807", "9223372036854775807"},
                                       {" 42.0 ", "42"},
                                       {"1e3", "1000"},
                                       {"-0.0", "0"}}) {
    EXPECT_EQ(FormatEncodedNumber(EncodeInteger(text).value_or("")), expected);
  }
  for (const char* text :
       {"9223372036854775808", "-9223372036854775809", "1.5", "1.00000000000000000001", "1e-400",
        "1.25E+18", "9007199254740992.0", "", "true", "1,000", "nan"}) {
    EXPECT_EQ(EncodeInteger(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace fieldstone
