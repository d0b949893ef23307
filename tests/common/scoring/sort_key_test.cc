#include "common/scoring/sort_key.h"

#include <random>
#include <string>

#include "gtest/gtest.h"
#include "tests/common/text/random_string.h"

namespace fieldstone {
namespace {

TEST(SortKeyTest, PreservesOrderAndRoundTrips) {
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    const bool descending = i % 2 == 0;
    const std::string a = MakeRandomString(random, std::string_view("\0\1\xff", 3), 3);
    const std::string b = MakeRandomString(random, std::string_view("\0\1\xff", 3), 3);
    std::string key_a;
    std::string key_b;
    AppendSortValue(a, descending, key_a);
    AppendSortValue("z", false, key_a);
    AppendSortValue(b, descending, key_b);
    AppendSortValue("a", false, key_b);
    ASSERT_EQ(key_a < key_b, !a.empty() && (b.empty() || (descending ? a > b : a < b)));
    std::string_view rest = key_a;
    ASSERT_EQ(ConsumeSortValue(rest, descending), a);
    ASSERT_EQ(ConsumeSortValue(rest, false), "z");
  }
}

}  // namespace
}  // namespace fieldstone
