#include "broker/shard_client/remote/statistics_cache.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/hash.h"
#include "common/scoring/doc_freq_table.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using namespace std::chrono_literals;

uint64_t HashTerm(uint64_t number) { return StableHash(absl::StrCat("term", number)); }

// Term i has a df of i, for i from 1 to 10,000.
DocFreqTable BuildTable(size_t max_terms) {
  DocFreqTable::Builder builder(max_terms);
  for (uint64_t i = 0; i < 10'000; ++i) {
    const uint64_t number = (i * 7919 % 10'000) + 1;
    builder.Add(HashTerm(number), number);
  }
  return std::move(builder).Finish();
}

TEST(DocFreqTableTest, ContainsEveryTermThatFitsItsBudget) {
  const DocFreqTable table(BuildTable(10'000).slots());
  for (uint64_t i = 1; i <= 20'000; ++i) ASSERT_EQ(table.Find(HashTerm(i)), i <= 10'000 ? i : 0);
}

TEST(DocFreqTableTest, KeepsTheMostFrequentTermsBeyondIt) {
  const DocFreqTable table = BuildTable(300);
  EXPECT_LE(table.slots().size(), 401U);
  for (uint64_t i = 1; i <= 10'000; ++i) ASSERT_EQ(table.Find(HashTerm(i)), i > 9700 ? i : 0);
}

TEST(DocFreqTableTest, ALookupEndsEvenIfThereIsNoEmptySlot) {
  EXPECT_EQ(DocFreqTable().Find(HashTerm(1)), 0U);
  EXPECT_EQ(DocFreqTable(std::vector<uint64_t>(8, 1)).Find(HashTerm(1)), 0U);
}

TEST(StatisticsCacheTest, FetchesSeldomWhileAShardChangesAndAgainOnceItStops) {
  std::atomic<uint64_t> generation = 0;
  std::atomic<int> fetches = 0;
  StatisticsCache cache([&](const shard::v1::CountTermsRequest& /*request*/) {
    ++fetches;
    shard::v1::CountTermsResponse response;
    response.set_generation(generation);
    response.add_totals(response.generation());
    std::this_thread::sleep_for(20ms);
    return response;
  });
  const shard::v1::Target target;
  const Deadline start = Clock::now();
  while (Clock::now() < start + 500ms) {
    cache.RequestFetch(target, ++generation);
    std::this_thread::sleep_for(5ms);
  }
  EXPECT_LE(fetches, 2);

  EXPECT_TRUE(WaitUntil([&] {
    cache.RequestFetch(target, generation);
    Statistics estimate;
    cache.Estimate(target.collection_id(), {}, estimate);
    return estimate.totals.documents == generation;
  }));
  const int final_fetch_count = fetches;
  cache.RequestFetch(target, generation);
  std::this_thread::sleep_for(200ms);
  EXPECT_EQ(fetches, final_fetch_count);
}

}  // namespace
}  // namespace fieldstone::broker
