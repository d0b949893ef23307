// Replica selection, failover and hedging in searches.

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "broker/catalog/cluster.h"
#include "broker/shard_client/replicas/replica_hedging.h"
#include "common/base/error_reason.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_replicas.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;
using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using namespace std::chrono_literals;

class ReplicaSearchTest : public testing::Test {
 protected:
  ReplicaSearchTest() {
    query_.set_view(v1::DOCUMENT_VIEW_JSON);
    const Corpus corpus = text_.Documents(200, 200);
    Upsert(broker_, corpus);
    Upsert(reference_.broker(), corpus);
    expected_ = FormatHits(reference_.broker(), query_);
    EXPECT_THAT(expected_, SizeIs(10));
  }

  void ExpectCorrectHits(int searches) {
    for (int i = 0; i < searches; ++i) ASSERT_EQ(FormatHits(broker_, query_), expected_);
  }

  // Writes to all but `excluded`, and returns the hits that the others now have.
  std::vector<std::string> WriteWithout(TestReplica& excluded) {
    excluded.applies_lazily = true;
    v1::UpsertDocumentsRequest upsert = MakeUpsertRequest(text_.Documents(100, 400));
    EXPECT_OK(reference_.broker().UpsertDocuments(upsert));
    upsert.set_wait_until_searchable(false);
    EXPECT_OK(broker_.UpsertDocuments(upsert));
    const ClusterViewPtr view = ValueOrDie(broker_.cluster().catalog.FetchView());
    shard::v1::WriteRequest wait;
    wait.set_wait_until_searchable(true);
    for (int i = 0; i < 4; ++i) {
      *wait.mutable_target() = view->FindCollection("")->targets[i / 2];
      EXPECT_OK(cluster_.replica(i / 2, i % 2).shard().shard().Write(wait));
    }
    return FormatHits(reference_.broker(), query_);
  }

  RandomText text_{1};
  TestReplicas cluster_{2, 2};
  Broker& broker_ = cluster_.broker();
  // The first shard's writer, and its follower.
  TestReplica& writer_ = cluster_.replica(0, 0);
  TestReplica& follower_ = cluster_.replica(0, 1);
  TestCluster reference_{1, Transport::kInProcess};
  v1::SearchRequest query_ = MakeSearchRequest("w0 w5 w9");
  std::vector<std::string> expected_;
};

TEST_F(ReplicaSearchTest, MatchesASingleShardAndUsesEveryReplica) {
  for (int i = 0; i < 200; ++i) {
    const v1::SearchRequest query = text_.Query();
    if (query.profile_name().empty()) {
      ASSERT_EQ(FormatHits(broker_, query), FormatHits(reference_.broker(), query));
    }
  }
  EXPECT_GT(writer_.rank_count, 10);
  EXPECT_GT(follower_.rank_count, 10);
}

TEST_F(ReplicaSearchTest, NoSearchFailsWhileReplicasAreKilledAndRestartedInTurn) {
  std::atomic<bool> done = false;
  std::vector<std::jthread> searchers;
  searchers.reserve(3);
  for (int i = 0; i < 3; ++i) {
    searchers.emplace_back([&] {
      while (!done) ExpectCorrectHits(1);
    });
  }
  // Each is killed as soon as the other has restarted, before the broker can detect that.
  for (int iteration = 0; iteration < 4; ++iteration) {
    TestReplica& restarted = cluster_.replica(0, iteration % 2);
    restarted.Kill();
    std::this_thread::sleep_for(400ms);
    restarted.Start();
  }
  done = true;
}

TEST_F(ReplicaSearchTest, PausedReplicaDelaysNeitherSearchesNorViewRefreshes) {
  ExpectCorrectHits(20);
  follower_.paused = true;
  EXPECT_LT(MeasureDuration([&] { ExpectCorrectHits(20); }), 3s);
  EXPECT_LT(
      MeasureDuration([&] {
        for (int i = 0; i < 10; ++i)
          EXPECT_OK(ValueOrDie(broker_.cluster().catalog.FetchView())->CheckCatalogIsLatest());
      }),
      3s);
  follower_.paused = false;
  writer_.paused = true;
  ExpectCorrectHits(5);
}

TEST_F(ReplicaSearchTest, SlowReplicaIsAvoidedUntilItRecovers) {
  follower_.rank_delay_ms = 300;
  EXPECT_LT(MeasureDuration([&] { ExpectCorrectHits(100); }), 5s);
  EXPECT_LT(follower_.rank_count, 30);
  follower_.rank_delay_ms = 0;
  const int before = follower_.rank_count;
  // More than the latency probes alone would cause.
  EXPECT_TRUE(WaitUntil([&] {
    ExpectCorrectHits(20);
    return follower_.rank_count > before + 150;
  }));
}

TEST_F(ReplicaSearchTest, ReplicaThatServesOnlyProbesIsAvoided) {
  follower_.rank_delay_ms = 60'000;
  ExpectCorrectHits(200);
  EXPECT_GE(writer_.rank_count, 200);

  writer_.rank_delay_ms = 60'000;
  v1::SearchResponse response;
  EXPECT_THAT(broker_.Search(query_, 200ms, response),
              FailsWith(StatusCode::kDeadlineExceeded, "did not answer in time"));
}

TEST_F(ReplicaSearchTest, SlowFetchIsRetriedOnAnotherReplica) {
  writer_.rank_delay_ms = 20;
  follower_.fetch_delay_ms = 20'000;
  const int before = follower_.rank_count;
  EXPECT_LT(MeasureDuration([&] { ExpectCorrectHits(4); }), 10s);
  EXPECT_GT(follower_.rank_count, before);
}

TEST_F(ReplicaSearchTest, ReplicasThatDifferGiveTheExactHitsOfOneOrTheOther) {
  const std::vector<std::string> newer = WriteWithout(follower_);
  writer_.paused = true;
  const std::vector<std::string> older = FormatHits(broker_, query_);
  writer_.paused = false;
  ASSERT_NE(older, newer);
  // Both are slow enough to be hedged, and each corrects what the other would have.
  writer_.rank_delay_ms = follower_.rank_delay_ms = 30;
  for (int i = 0; i < 12; ++i) {
    const v1::SearchResponse response = ValueOrDie(TrySearch(broker_, query_));
    EXPECT_THAT(FormatHits(response), AnyOf(older, newer));
    EXPECT_LE(response.extra_rounds(), 4);
  }
}

TEST_F(ReplicaSearchTest, LaggingResultIsAFallbackAndIsMarked) {
  expected_ = WriteWithout(follower_);
  // The step results report lag before the probes do.
  follower_.results_lagging = true;
  for (int i = 0; i < 20; ++i) {
    const v1::SearchResponse response = ValueOrDie(TrySearch(broker_, query_));
    ASSERT_EQ(FormatHits(response), expected_);
    ASSERT_THAT(response.lagging(), IsEmpty());
  }
  writer_.paused = true;
  const v1::SearchResponse response = ValueOrDie(TrySearch(broker_, query_));
  EXPECT_NE(FormatHits(response), expected_);
  EXPECT_THAT(response.lagging(), ElementsAre(broker_.cluster().shards.name(0)));
}

TEST_F(ReplicaSearchTest, LaterPagesFindTheirLeaseThroughAnyBroker) {
  query_.set_page_size(5);
  query_.set_paginate(true);
  follower_.Kill();
  const v1::SearchResponse first = ValueOrDie(TrySearch(broker_, query_));
  follower_.Start();
  const ReplicatedBroker other(cluster_.addresses());
  query_.set_page_token(first.next_page_token());
  expected_.erase(expected_.begin(), expected_.begin() + 5);
  for (int i = 0; i < 6; ++i) EXPECT_EQ(FormatHits(*other.broker, query_), expected_);
  EXPECT_GT(follower_.rank_count, 0);
  writer_.Kill();
  EXPECT_THAT(
      TrySearch(*other.broker, query_),
      FailsWith(StatusCode::kFailedPrecondition, GetReasonName(ErrorReason::kPageTokenExpired)));
}

TEST_F(ReplicaSearchTest, MissedCatalogIsDeliveredWithoutKafka) {
  follower_.log_unreachable = true;
  follower_.Kill();
  v1::CreateCollectionRequest create;
  create.mutable_collection()->set_name("late");
  ASSERT_OK(broker_.CreateCollection(create));
  follower_.Start();
  ExpectCorrectHits(10);
  const auto revision = [](TestReplica& replica) {
    return replica.shard().shard().Describe().catalog().revision();
  };
  EXPECT_TRUE(WaitUntil([&] { return revision(follower_) == revision(writer_); }));
  writer_.Kill();
  ExpectCorrectHits(2);
}

TEST_F(ReplicaSearchTest, AChangeThroughAnotherBrokerIsSeenAtOnce) {
  ExpectCorrectHits(2);
  v1::DeleteCollectionRequest request;
  request.set_name("default");
  ASSERT_OK(ReplicatedBroker(cluster_.addresses()).broker->DeleteCollection(request));
  EXPECT_THAT(TrySearch(broker_, query_), FailsWith(StatusCode::kNotFound, "default"));
}

TEST_F(ReplicaSearchTest, IneligibleServersAreNotUsedAndErrorsGiveEachCause) {
  TestShard plain;
  TestReplicas foreign(1, 1);
  Upsert(foreign.broker(), {{"x", R"({"body":"w0"})"}});
  follower_.rebuilding = true;
  const std::string& other_shard = cluster_.replica(1, 0).address();
  cluster_.client(0).SetAddresses({plain.address(), other_shard, foreign.replica(0, 0).address(),
                                   follower_.address(), writer_.address()});
  ASSERT_OK(broker_.GetStatus({}));
  const int before = follower_.rank_count;
  ExpectCorrectHits(20);
  EXPECT_EQ(follower_.rank_count, before);
  EXPECT_EQ(foreign.replica(0, 0).rank_count, 0);

  writer_.Kill();
  const auto fails_with = [](const std::string& address, const std::string& text) {
    return FailsWith(StatusCode::kUnavailable, address + ": " + text);
  };
  EXPECT_THAT(TrySearch(broker_, query_),
              AllOf(fails_with(plain.address(), "is not a replica"),
                    fails_with(other_shard, "is a replica of shard 1, not of shard 0"),
                    fails_with(foreign.replica(0, 0).address(), "holds a shard of another cluster"),
                    fails_with(follower_.address(), "is rebuilding"),
                    fails_with(writer_.address(), "did not answer")));
  // A shard that has been down for a while is not waited for.
  query_.set_allow_partial(true);
  EXPECT_LT(MeasureDuration([&] {
              for (int i = 0; i < 10; ++i) {
                EXPECT_THAT(ValueOrDie(TrySearch(broker_, query_)).unreachable(), SizeIs(1));
              }
            }),
            5s);
}

TEST_F(ReplicaSearchTest, MembershipChangesDoNotFailSearches) {
  std::atomic<bool> done = false;
  const std::jthread searcher([&] {
    while (!done) ExpectCorrectHits(1);
  });
  for (int iteration = 0; iteration < 20; ++iteration) {
    cluster_.client(0).SetAddresses({cluster_.replica(0, iteration % 2).address()});
    std::this_thread::sleep_for(25ms);
  }
  done = true;
  writer_.paused = true;
  const int before = follower_.rank_count;
  ExpectCorrectHits(5);
  EXPECT_GE(follower_.rank_count, before + 5);
}

TEST_F(ReplicaSearchTest, ProbesDoNotReadTheCatalog) {
  std::this_thread::sleep_for(500ms);
  const int before = writer_.describe_count;
  std::this_thread::sleep_for(700ms);
  EXPECT_EQ(writer_.describe_count, before);
}

TEST(HedgeDelayTest, IsAboutTwiceThe95thPercentile) {
  RandomText random(2);
  HedgeDelay delay;
  for (int i = 0; i < 5000; ++i) delay.Record(1ms * (1 + random.NextInt(100)));
  EXPECT_GT(delay.delay(), 160ms);
  EXPECT_LT(delay.delay(), 230ms);
  for (int i = 0; i < 2000; ++i) delay.Record(10us);
  EXPECT_EQ(delay.delay(), 1ms);
}

TEST(HedgeBudgetTest, AllowsFewHedgesWhenEveryStepIsSlow) {
  HedgeBudget budget;
  Deadline now = Clock::now();
  int hedges = 0;
  for (int step = 0; step < 10'000; ++step) {
    budget.CountStep();
    hedges += budget.TryAcquire(now += 100us) ? 1 : 0;
  }
  EXPECT_GT(hedges, 400);
  EXPECT_LT(hedges, 700);
}

}  // namespace
}  // namespace fieldstone::broker
