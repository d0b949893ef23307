#include "indexer/loader/external_sorter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "tests/support/status_matchers.h"

namespace fieldstone::indexer {
namespace {

TEST(ExternalSorterTest, SortsWithAndWithoutSpilling) {
  for (const size_t memory : {size_t{20'000}, size_t{1} << 30}) {
    ExternalSorter sorter(memory);
    std::minstd_rand random(2);
    std::vector<std::string> expected = {"", std::string(200'000, '5')};
    for (int i = 0; i < 5000; ++i) expected.push_back(std::to_string(random() % 3000));
    for (const std::string& entry : expected) ASSERT_OK(sorter.Add(entry));
    std::vector<std::string> actual;
    ASSERT_OK(sorter.VisitSorted([&](const std::string& entry) {
      actual.push_back(entry);
      return absl::OkStatus();
    }));
    std::ranges::sort(expected);
    EXPECT_TRUE(actual == expected);
  }
}

}  // namespace
}  // namespace fieldstone::indexer
