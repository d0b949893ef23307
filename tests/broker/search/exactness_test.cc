// Sharding and transport must not change one bit of a result.

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "shard/server/local_shard.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

using ::testing::ElementsAreArray;

// Returns a broker that searches `shard` without pruning.
Broker MakeExhaustiveBroker(TestShard& shard) {
  std::vector<std::unique_ptr<ShardClient>> clients;
  clients.push_back(
      shard::MakeLocalShard(shard.shard(), "here", shard::EvaluationMode::kExhaustive));
  return Broker(std::move(clients));
}

TEST(ExactnessTest, AnyShardCountAndTransportGivesTheHitsOfAFreshSingleShard) {
  std::vector<std::unique_ptr<TestCluster>> clusters;
  for (const Transport transport : {Transport::kInProcess, Transport::kRemote}) {
    for (const int shards : {1, 3, 7}) {
      clusters.push_back(std::make_unique<TestCluster>(shards, transport));
    }
  }
  RandomText random(1);
  Corpus live;
  size_t hits_compared = 0;
  for (int round = 0; round < 3; ++round) {
    const Corpus written = random.Documents(400, 700);
    std::vector<std::string> deleted(80);
    for (std::string& id : deleted) id = absl::StrCat("doc", random.NextInt(700));
    for (const auto& [id, json] : written) live[id] = json;
    for (const std::string& id : deleted) live.erase(id);
    for (const auto& cluster : clusters) {
      Upsert(cluster->broker(), written);
      Delete(cluster->broker(), deleted);
    }
    TestShard fresh;
    Broker reference = MakeExhaustiveBroker(fresh);
    Upsert(reference, live);

    for (int query = 0; query < 120; ++query) {
      const v1::SearchRequest request = random.Query();
      const std::vector<std::string> expected = FormatHits(reference, request);
      hits_compared += expected.size();
      for (size_t i = 0; i < clusters.size(); ++i) {
        ASSERT_THAT(FormatHits(clusters[i]->broker(), request), ElementsAreArray(expected))
            << "round " << round << ", cluster " << i << ": " << request.ShortDebugString();
      }
    }
  }
  EXPECT_GT(hits_compared, 3000U);
}

TEST(ExactnessTest, TiesAcrossShardsAreBrokenById) {
  for (const Transport transport : {Transport::kInProcess, Transport::kRemote}) {
    TestCluster cluster(3, transport);
    Corpus duplicates;
    for (int id = 100; id < 200; ++id) duplicates[absl::StrCat(id)] = R"({"body":"twin"})";
    Upsert(cluster.broker(), duplicates);
    const v1::SearchResponse response =
        ValueOrDie(TrySearch(cluster.broker(), MakeSearchRequest("twin")));
    ASSERT_EQ(response.hits_size(), 10);
    for (int i = 0; i < 10; ++i) EXPECT_EQ(response.hits(i).id(), absl::StrCat(100 + i));
  }
}

// Identical documents on different shards have equal scores only if every shard used the same
// statistics.
TEST(ExactnessTest, ShardsShareStatisticsWhileTheyAreBeingWritten) {
  for (const Transport transport : {Transport::kInProcess, Transport::kRemote}) {
    TestCluster cluster(3, transport);
    Corpus duplicates;
    for (int id = 0; id < 30; ++id) duplicates[absl::StrCat("twin", id)] = R"({"body":"twin w0"})";
    Upsert(cluster.broker(), duplicates);

    std::atomic<bool> writing = true;
    const auto search = [&] {
      v1::SearchRequest request = MakeSearchRequest("+twin w0");
      request.set_page_size(100);
      request.set_view(v1::DOCUMENT_VIEW_JSON);
      do {
        const v1::SearchResponse response = ValueOrDie(TrySearch(cluster.broker(), request));
        ASSERT_EQ(response.hits_size(), 30);
        ASSERT_LE(response.extra_rounds(), 1);
        for (const v1::Hit& hit : response.hits()) {
          ASSERT_EQ(hit.score(), response.hits(0).score());
          ASSERT_EQ(hit.document().id(), hit.id());
        }
      } while (writing);
    };
    const std::jthread searchers[] = {std::jthread(search), std::jthread(search)};
    RandomText random(2);
    for (int batch = 0; batch < 25; ++batch) Upsert(cluster.broker(), random.Documents(10, 100));
    writing = false;
  }
}

}  // namespace
}  // namespace fieldstone::broker
