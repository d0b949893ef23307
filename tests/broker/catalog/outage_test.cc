// Tests a broker while shards are down or hung, and after they recover.

#include <atomic>
#include <chrono>
#include <string>

#include "absl/strings/str_cat.h"
#include "broker/catalog/cluster.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/shard_proxy.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using namespace std::chrono_literals;

class OutageTest : public testing::Test {
 protected:
  OutageTest() {
    Upsert(broker_, corpus_);
    partial_.set_allow_partial(true);
    partial_.set_view(v1::DOCUMENT_VIEW_JSON);
  }

  std::string GetShardName(int shard) { return broker_.cluster().shards.name(shard); }

  // Returns the hits of a single shard that holds all documents except those of shard `missing`.
  std::vector<std::string> GetHitsWithoutShard(int missing) {
    Corpus remaining = corpus_;
    std::erase_if(remaining, [&](const auto& document) {
      return GetShardForId(document.first, broker_.cluster().shards.size()) == missing;
    });
    TestCluster reference(1, Transport::kInProcess);
    Upsert(reference.broker(), remaining);
    std::vector<std::string> hits = FormatHits(reference.broker(), partial_);
    EXPECT_THAT(hits, SizeIs(10));
    return hits;
  }

  const Corpus corpus_ = RandomText(1).Documents(300, 300);
  TestCluster cluster_{3, Transport::kRemote};
  Broker& broker_ = cluster_.broker();
  const v1::SearchRequest query_ = MakeSearchRequest("w0 w5 w9");
  v1::SearchRequest partial_ = query_;
};

TEST_F(OutageTest, ADownShardFailsCallsByNameUntilItReturns) {
  const std::vector<std::string> before = FormatHits(broker_, query_);
  cluster_.shard(1).Stop();
  ASSERT_EQ(GetShardName(1), absl::StrCat("shard 1 (", cluster_.shard(1).address(), ")"));
  const auto fails_with_shard_name = FailsWith(StatusCode::kUnavailable, GetShardName(1));
  for (int i = 0; i < 3; ++i) EXPECT_THAT(TrySearch(broker_, query_), fails_with_shard_name);
  EXPECT_THAT(broker_.UpsertDocuments(MakeUpsertRequest(corpus_)), fails_with_shard_name);
  EXPECT_THAT(broker_.RefreshCollection({}), fails_with_shard_name);

  cluster_.shard(1).Start();
  // Once any call has succeeded, so must a search.
  ASSERT_TRUE(WaitUntil([&] { return broker_.RefreshCollection({}).ok(); }));
  EXPECT_EQ(FormatHits(broker_, query_), before);
}

TEST_F(OutageTest, PartialResultsEqualThoseOfTheRemainingShards) {
  ASSERT_THAT(ValueOrDie(TrySearch(broker_, partial_)).unreachable(), IsEmpty());
  cluster_.shard(0).Stop();
  // Even a broker that has not fetched the catalog does not need shard 0, which owns it.
  const auto new_broker = MakeRemoteBroker(cluster_.addresses());
  const std::vector<std::string> expected = GetHitsWithoutShard(0);
  for (Broker* broker : {&broker_, new_broker.get()}) {
    const v1::SearchResponse response = ValueOrDie(TrySearch(*broker, partial_));
    EXPECT_THAT(response.unreachable(), ElementsAre(GetShardName(0)));
    EXPECT_EQ(FormatHits(response), expected);
  }
}

TEST_F(OutageTest, APartialSearchFailsIfNoShardAnswers) {
  for (int shard = 0; shard < 3; ++shard) cluster_.shard(shard).Stop();
  EXPECT_THAT(TrySearch(broker_, partial_), FailsWith(StatusCode::kUnavailable, "no shard"));
  EXPECT_THAT(TrySearch(*MakeRemoteBroker(cluster_.addresses()), partial_),
              FailsWith(StatusCode::kUnavailable, GetShardName(0)));
}

TEST_F(OutageTest, AHungShardIsNamedOrSkippedWithinTheDeadline) {
  std::atomic<bool> hung = false;
  const auto proxy = StartShardProxy(cluster_.shard(2).address(), {.steps = [&](auto& request) {
                                       if (hung) request.clear_steps();
                                     }});
  const auto broker = MakeRemoteBroker(
      {cluster_.shard(0).address(), cluster_.shard(1).address(), proxy->address()});
  const std::vector<std::string> before = FormatHits(*broker, query_);

  hung = true;
  v1::SearchResponse response;
  EXPECT_THAT(broker->Search(query_, 300ms, response),
              FailsWith(StatusCode::kDeadlineExceeded, broker->cluster().shards.name(2)));
  ASSERT_OK(broker->Search(partial_, 1500ms, response));
  EXPECT_THAT(response.unreachable(), ElementsAre(broker->cluster().shards.name(2)));
  EXPECT_EQ(FormatHits(response), GetHitsWithoutShard(2));

  hung = false;
  EXPECT_EQ(FormatHits(*broker, query_), before);
}

TEST_F(OutageTest, StatusReportsADownShardAndCountsTheRest) {
  const v1::GetStatusResponse before = ValueOrDie(broker_.GetStatus({}));
  EXPECT_EQ(before.documents(), corpus_.size());
  cluster_.shard(2).Stop();
  const v1::GetStatusResponse after = ValueOrDie(broker_.GetStatus({}));
  EXPECT_EQ(after.documents(), before.documents() - before.shards(2).documents());
  EXPECT_EQ(after.shards(0).error(), "");
  EXPECT_EQ(after.shards(2).name(), GetShardName(2));
  EXPECT_THAT(after.shards(2).error(), HasSubstr(GetShardName(2) + ": did not answer"));
  EXPECT_FALSE(after.shards(2).has_documents());
}

TEST_F(OutageTest, AShardThatMissedACatalogUpdateCatchesUp) {
  cluster_.shard(2).Stop();
  v1::CreateCollectionRequest create;
  create.mutable_collection()->set_name("late");
  ASSERT_OK(broker_.CreateCollection(create));
  cluster_.shard(2).Start();
  EXPECT_TRUE(
      WaitUntil([&] { return broker_.UpsertDocuments(MakeUpsertRequest(corpus_, "late")).ok(); }));
}

TEST_F(OutageTest, TheCatalogCannotChangeWithoutTheFirstShard) {
  cluster_.shard(0).Stop();
  v1::DeleteCollectionRequest request;
  request.set_name("default");
  EXPECT_THAT(broker_.DeleteCollection(request),
              FailsWith(StatusCode::kUnavailable, GetShardName(0)));
  EXPECT_OK(broker_.GetCollection({}));
}

TEST(StartUpTest, ABrokerMayStartFirstAndFormsNoClusterUntilAllShardsAreUp) {
  TestCluster cluster(2, Transport::kRemote);
  cluster.shard(0).Stop();
  cluster.shard(1).Stop();
  const auto broker = MakeRemoteBroker(cluster.addresses());
  const v1::UpsertDocumentsRequest upsert = MakeUpsertRequest({{"a", R"({"body":"red"})"}});
  EXPECT_THAT(TrySearch(*broker, MakeSearchRequest("red")),
              FailsWith(StatusCode::kUnavailable, "shard 0"));

  cluster.shard(0).Start();
  EXPECT_TRUE(WaitUntil([&] {
    return testing::Value(broker->UpsertDocuments(upsert),
                          FailsWith(StatusCode::kUnavailable, "shard 1"));
  }));
  EXPECT_EQ(cluster.shard(0).shard().Describe().catalog().revision(), 0U);

  cluster.shard(1).Start();
  ASSERT_TRUE(WaitUntil([&] { return broker->UpsertDocuments(upsert).ok(); }));
  EXPECT_THAT(FormatHits(*broker, MakeSearchRequest("red")), ElementsAre(HasSubstr("a ")));
}

}  // namespace
}  // namespace fieldstone::broker
