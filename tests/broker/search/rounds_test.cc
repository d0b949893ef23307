// The number of rank rounds with remote shards, and the snapshots that each round uses.

#include <atomic>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/shard_proxy.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using shard::v1::StreamSearchRequest;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

int CountExtraRounds(Client& client, const std::string& query) {
  return ValueOrDie(TrySearch(client, MakeSearchRequest(query))).extra_rounds();
}

TEST(RoundsTest, WriteCostsSecondRoundUntilDfTablesAreFetched) {
  TestCluster cluster(3, Transport::kRemote);
  for (const char* prefix : {"first", "second"}) {
    Corpus corpus;
    for (int i = 0; i < 2000; ++i) {
      corpus[absl::StrCat(prefix, i)] = absl::StrCat(R"({"body":")", prefix, i, "\"}");
    }
    Upsert(cluster.broker(), corpus);
    // No word is searched twice, so cached corrections do not help.
    int word = 0;
    const auto search = [&] {
      return CountExtraRounds(cluster.broker(), absl::StrCat(prefix, word++));
    };
    EXPECT_EQ(search(), 1);
    int consecutive_count = 0;
    ASSERT_TRUE(WaitUntil(
        [&] { return (consecutive_count = search() == 0 ? consecutive_count + 1 : 0) == 20; }));
    for (int i = 0; i < 200; ++i) ASSERT_EQ(search(), 0);
    EXPECT_EQ(CountExtraRounds(cluster.broker(), "nowhere"), 0);
  }
}

TEST(RoundsTest, SmallWriteCostsOneExtraRoundAndKeepsDfTablesExact) {
  TestCluster cluster(2, Transport::kRemote);
  RandomText text(1);
  Upsert(cluster.broker(), text.Documents(500, 500));
  int word = 0;
  int consecutive_count = 0;
  const auto search = [&] {
    return CountExtraRounds(cluster.broker(), absl::StrCat("w", word++ % 200));
  };
  ASSERT_TRUE(WaitUntil(
      [&] { return (consecutive_count = search() == 0 ? consecutive_count + 1 : 0) == 200; }));
  for (int round = 0; round < 10; ++round) {
    Upsert(cluster.broker(), text.Documents(40, 600));
    Upsert(cluster.broker(), {{"cjk", round % 2 == 0 ? R"({"body": "東京"})" : "{}"}});
    Delete(cluster.broker(), {absl::StrCat("doc", round)});
    EXPECT_EQ(search(), 1);
    for (int i = 0; i < 200; ++i) ASSERT_EQ(search(), 0) << round;
    ASSERT_EQ(CountExtraRounds(cluster.broker(), "東京"), 0);
  }
}

TEST(RoundsTest, InProcessShardsNeedNoExtraRound) {
  TestCluster cluster(3, Transport::kInProcess);
  Upsert(cluster.broker(), RandomText(1).Documents(50, 50));
  EXPECT_EQ(CountExtraRounds(cluster.broker(), "w0 w1"), 0);
}

TEST(RoundsTest, CorrectionsAreCached) {
  TestCluster cluster(1, Transport::kRemote);
  Upsert(cluster.broker(), {{"a", R"({"body":"red green"})"}});
  const auto proxy = StartShardProxy(cluster.shard(0).address(), {});
  const auto broker = MakeRemoteBroker({proxy->address()});
  EXPECT_EQ(CountExtraRounds(*broker, "red"), 1);
  EXPECT_EQ(CountExtraRounds(*broker, "red"), 0);
  EXPECT_EQ(CountExtraRounds(*broker, "green"), 1);
  EXPECT_EQ(CountExtraRounds(*broker, "green red"), 0);
}

TEST(RoundsTest, EveryStepOfASearchSeesTheSnapshotOfTheFirst) {
  TestCluster cluster(1, Transport::kRemote);
  std::atomic<int> version = 0;
  const auto rewrite = [&](const StreamSearchRequest& request) {
    if (request.steps().empty()) return;
    const std::string json = absl::StrCat(R"({"body":"red","v":)", ++version, "}");
    Upsert(cluster.broker(), {{"a", json}, {absl::StrCat("more", version.load()), "{}"}});
  };
  Upsert(cluster.broker(), {});
  const auto proxy = StartShardProxy(cluster.shard(0).address(), {.steps = rewrite});
  v1::SearchRequest request = MakeSearchRequest("red");
  request.set_view(v1::DOCUMENT_VIEW_JSON);

  const v1::SearchResponse response =
      ValueOrDie(TrySearch(*MakeRemoteBroker({proxy->address()}), request));
  EXPECT_EQ(version, 3);  // Before the correction, the ranking and the fetch.
  EXPECT_EQ(response.extra_rounds(), 1);
  EXPECT_THAT(FormatHits(response), ElementsAre(HasSubstr(R"("v":1)")));
}

TEST(RoundsTest, AFetchWhosePinIsLostRanksAgainAndPinsForLonger) {
  TestCluster cluster(2, Transport::kRemote);
  Upsert(cluster.broker(), RandomText(1).Documents(100, 100));
  std::vector<uint32_t> pin_times;
  const auto lose_first_pin = [&](StreamSearchRequest& request) {
    for (auto& step : *request.mutable_steps()) {
      if (step.addresses().empty()) continue;
      if (pin_times.empty()) step.set_pin(step.pin() + 1);
      pin_times.push_back(step.pin_ms());
    }
  };
  const auto proxy = StartShardProxy(cluster.shard(1).address(), {.steps = lose_first_pin});
  v1::SearchRequest request = MakeSearchRequest("w0 w1");
  request.set_view(v1::DOCUMENT_VIEW_JSON);

  EXPECT_EQ(FormatHits(*MakeRemoteBroker({cluster.shard(0).address(), proxy->address()}), request),
            FormatHits(cluster.broker(), request));
  proxy->Shutdown();
  ASSERT_EQ(pin_times.size(), 2U);
  EXPECT_GT(pin_times[1], pin_times[0]);
}

}  // namespace
}  // namespace fieldstone::broker
