#include "common/base/varint.h"

#include <cstdint>
#include <string>
#include <utility>

#include "gtest/gtest.h"

namespace fieldstone {
namespace {

TEST(VarintTest, RoundTripsThroughLeb128) {
  for (const auto& [value, expected] : {std::pair<uint32_t, std::string>(0, std::string(1, '\0')),
                                        {127, "\x7F"},
                                        {128, "\x80\x01"},
                                        {300, "\xAC\x02"},
                                        {UINT32_MAX, "\xFF\xFF\xFF\xFF\x0F"}}) {
    std::string bytes;
    AppendVarint(value, bytes);
    EXPECT_EQ(bytes, expected);
    const char* const end = bytes.data() + bytes.size();
    const char* input = bytes.data();
    EXPECT_EQ(ReadVarint(input), value);
    EXPECT_EQ(input, end);
    input = bytes.data();
    EXPECT_EQ(ReadBoundedVarint(input, end), value);
    EXPECT_EQ(input, end);
  }
}

TEST(VarintTest, ABoundedReadStopsAtTheEndOrAfterFiveBytes) {
  const std::string bytes(8, '\xFF');
  const char* input = bytes.data();
  EXPECT_EQ(ReadBoundedVarint(input, bytes.data() + 1), 127U);
  EXPECT_EQ(input, bytes.data() + 1);
  ReadBoundedVarint(input, bytes.data() + bytes.size());
  EXPECT_EQ(input, bytes.data() + 1 + kMaxVarintBytes);
}

}  // namespace
}  // namespace fieldstone
