#include "shard/query/rank_sort.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <random>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

namespace fieldstone::shard {
namespace {

TEST(RankSortTest, MatchesComparisonSortForAnyDistribution) {
  std::mt19937_64 random(1);
  std::exponential_distribution<double> tail;
  const auto score = [&] { return std::bit_cast<uint64_t>(3 + tail(random)); };
  const std::vector<std::function<uint64_t()>> distributions = {
      score,
      [&] { return score() | (random() % 50 == 0 ? uint64_t{1} << 63 : 0); },
      [&] { return random(); },
      [&] { return random() >> random() % 64; },
      [&] { return random() % 3; },
      [] { return UINT64_MAX; }};
  for (const auto& distribution : distributions) {
    for (const size_t count : {0, 1, 2, 12, 13, 100, 1024, 20'000}) {
      std::vector<RankedEntry> entries;
      std::vector<std::pair<uint64_t, uint64_t>> expected;
      while (entries.size() < count) {
        entries.push_back({.tie = distribution(), .rank = distribution()});
        expected.emplace_back(entries.back().rank, entries.back().tie);
      }
      SortBestFirst(entries);
      std::ranges::sort(expected, std::greater());
      const auto as_pair = [](const RankedEntry& entry) {
        return std::pair(entry.rank, entry.tie);
      };
      EXPECT_TRUE(std::ranges::equal(entries, expected, {}, as_pair)) << count;
    }
  }
}

}  // namespace
}  // namespace fieldstone::shard
