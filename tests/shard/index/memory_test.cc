// Tests the memory budget and the throttling of background work.

#include <chrono>
#include <ctime>
#include <future>
#include <latch>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/limits.h"
#include "gtest/gtest.h"
#include "shard/index/cpu_throttle.h"
#include "shard/query/derived_cache.h"
#include "shard/segment/page_cache.h"
#include "shard/segment/segment.h"
#include "tests/shard/fixtures/data_generator.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"
#include "tests/support/wait_until.h"

namespace fieldstone::shard {
namespace {

TEST(MemoryTest, AFullWriteQueueRejectsWritesUntilItDrains) {
  Resources resources(size_t{256} << 20);
  WriteQueue& queue = resources.write_queue();
  const size_t free_bytes = resources.page_cache().free_bytes();
  std::latch waiting(1);
  std::latch released(1);
  auto slow = std::async(std::launch::async, [&] {
    return queue.Run(kMaxRequestBytes, [&] {
      waiting.count_down();
      released.wait();
      return absl::OkStatus();
    });
  });
  waiting.wait();
  EXPECT_TRUE(IsWriteQueueFull(queue.Run(1, [] { return absl::InternalError("ran"); })));
  EXPECT_LT(resources.page_cache().free_bytes(), free_bytes - kMaxRequestBytes);
  released.count_down();
  EXPECT_OK(slow.get());
  EXPECT_OK(queue.Run(1, [] { return absl::OkStatus(); }));
  EXPECT_EQ(resources.page_cache().free_bytes(), free_bytes);
}

TEST(MemoryTest, AnIndexSeveralTimesTheBudgetGivesTheSameResults) {
  constexpr size_t kBudget = 256 << 10;
  const TempDirectory small_directory;
  const TempDirectory large_directory;
  TestShard small(small_directory.path(), {}, kBudget);
  TestShard large(large_directory.path());
  DataGenerator generator(1);
  for (int batch = 0; batch < 10; ++batch) {
    const auto changes = generator.MakeChanges(2000, 15'000, 30, /*deletes=*/true);
    small.Write(changes);
    large.Write(changes);
  }
  small.Compact();
  large.Refresh();
  ASSERT_GT(small.Acquire()->segments()[0].segment->info().bytes(), 4 * kBudget);
  for (int i = 0; i < 100; ++i) {
    const SearchPlan plan = MakePlan(generator.MakeRandomRequest());
    ASSERT_EQ(FormatExactHits(small.Search(plan)), FormatExactHits(large.Search(plan)));
  }
}

TEST(MemoryTest, DerivedCacheEvictsEntriesOfRemovedSegments) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  DataGenerator generator(1);
  for (int round = 0; round < 50; ++round) {
    shard.Write(generator.MakeChanges(200, 200, 8, /*deletes=*/false));
    shard.Compact();
    ASSERT_EQ(shard.SearchIds("body:stone").size(), 10);
  }
  const size_t kept = shard.Acquire()->resources().derived_cache().size();
  EXPECT_GE(kept, 1);
  EXPECT_LE(kept, 3);
}

TEST(MemoryTest, DerivedCacheKeepsOnlyReusedEntriesAfterProbation) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  shard.Write({{"a", R"({"body": "moss"})"}});
  shard.Refresh();
  const auto snapshot = shard.Acquire();
  PageCache& pages = snapshot->resources().page_cache();
  DerivedCache cache(size_t{1} << 30, pages, /*unused_entry_ttl=*/{});
  const auto get_serial = [&](const std::string& name) {
    const auto make = [] { return std::make_shared<const DerivedCache::Entry>(); };
    DerivedCache::Key key(DerivedCache::Kind::kFilter, *snapshot->segments()[0].segment);
    key.bytes += name;
    return cache.Get(key, PageLease(pages), make)->serial;
  };
  const uint64_t popular = get_serial("popular");
  ASSERT_EQ(get_serial("popular"), popular);
  for (int i = 0; i < 100; ++i) get_serial(absl::StrCat("once ", i));
  EXPECT_EQ(get_serial("popular"), popular);
  EXPECT_LE(cache.size(), 3);
}

TEST(MemoryTest, SmallSegmentsAreStoredUnderMemoryPressure) {
  const TempDirectory directory;
  TestShard shard(directory.path(), {});
  shard.Write({{"a", R"({"body": "moss"})"}});
  shard.Refresh();
  const auto is_stored = [&] { return shard.Acquire()->segments()[0].segment->is_stored(); };
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
  EXPECT_FALSE(is_stored());
  const PageCache::Reservation others(shard.Acquire()->resources().page_cache(),
                                      Resources::kDefaultMemoryBytes / 2);
  EXPECT_TRUE(WaitUntil(is_stored, std::chrono::seconds(10)));
}

TEST(CpuThrottleTest, SleepsUnderSearchLoadAndStopsOnRequest) {
  RateMeter searches;
  searches.Add(1'000'000);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  std::stop_source stop;
  CpuThrottle throttle(searches, 0.25, stop.get_token());
  const Deadline start = Clock::now();
  const std::clock_t cpu_start = std::clock();
  while (Clock::now() < start + std::chrono::milliseconds(200)) ASSERT_TRUE(throttle.Poll().ok());
  EXPECT_LT(std::clock() - cpu_start, CLOCKS_PER_SEC / 10);
  stop.request_stop();
  absl::Status status;
  for (int i = 0; i < 100; ++i) status.Update(throttle.Poll());
  EXPECT_TRUE(absl::IsCancelled(status));
}

}  // namespace
}  // namespace fieldstone::shard
