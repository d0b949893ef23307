// Writer election, and the routing of calls other than searches.

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "broker/catalog/cluster.h"
#include "common/shard_api/replica_lag.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_replicas.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using namespace std::chrono_literals;

// Creates the document if it is absent, and so fails if it is applied twice.
absl::Status CreateDocument(Client& client, const std::string& id, bool wait = false) {
  v1::UpsertDocumentsRequest request = MakeUpsertRequest({{id, R"({"body":"red"})"}});
  request.set_wait_until_searchable(wait);
  request.mutable_documents(0)->set_if_version(0);
  const auto response = client.UpsertDocuments(request);
  if (!response.ok() || !response->results(0).has_error()) return response.status();
  return absl::InternalError(response->results(0).error().message());
}

absl::Status CreateCollection(Client& client, const std::string& name) {
  v1::CreateCollectionRequest request;
  request.mutable_collection()->set_name(name);
  return client.CreateCollection(request).status();
}

class ReplicaWriteTest : public testing::Test {
 protected:
  ReplicaWriteTest() { EXPECT_OK(CreateDocument(broker_, "first", /*wait=*/true)); }

  TestReplicas cluster_{1, 2};
  Broker& broker_ = cluster_.broker();
  // The writer, and its follower.
  TestReplica& writer_ = cluster_.replica(0, 0);
  TestReplica& follower_ = cluster_.replica(0, 1);
};

TEST(WriterElectionTest, BrokersAgreeAndSpreadTheWriters) {
  TestReplicas cluster(3, 2);
  const ReplicatedBroker other(cluster.addresses());
  ASSERT_OK(CreateCollection(cluster.broker(), "default"));
  {
    std::vector<std::jthread> writers;
    for (Broker* broker : {&cluster.broker(), other.broker, &cluster.broker()}) {
      writers.emplace_back([broker] { Upsert(*broker, RandomText(1).Documents(30, 30)); });
    }
  }
  for (int shard = 0; shard < 3; ++shard) {
    EXPECT_TRUE(cluster.replica(shard, shard % 2).is_writer());
    EXPECT_EQ(cluster.election_count(shard), 1U);
  }
}

TEST_F(ReplicaWriteTest, ADeadWriterIsReplacedAndDoesNotTakeOverOnItsReturn) {
  const ReplicatedBroker other(cluster_.addresses());
  writer_.Kill();
  EXPECT_OK(CreateDocument(broker_, "second"));
  writer_.Start();
  EXPECT_OK(CreateDocument(*other.broker, "third"));
  EXPECT_TRUE(follower_.is_writer());
  EXPECT_EQ(cluster_.election_count(0), 2U);
}

TEST_F(ReplicaWriteTest, APausedWriterIsReplacedWithinSeconds) {
  writer_.paused = true;
  EXPECT_LT(MeasureDuration([&] { EXPECT_OK(CreateDocument(broker_, "second")); }), 6s);
  // It still believes that it is the writer.
  writer_.paused = false;
  ASSERT_OK(broker_.GetStatus({}));
  EXPECT_OK(CreateDocument(broker_, "third"));
  EXPECT_EQ(cluster_.election_count(0), 2U);
}

TEST_F(ReplicaWriteTest, WriterThatCannotReachKafkaIsReplaced) {
  writer_.log_unreachable = true;
  EXPECT_OK(CreateDocument(broker_, "second"));
  EXPECT_TRUE(follower_.is_writer());
}

TEST_F(ReplicaWriteTest, BrokersThatReachDifferentReplicasBothMakeProgress) {
  cluster_.client(0).SetAddresses({writer_.address()});
  const ReplicatedBroker other({{follower_.address()}});
  constexpr int kWrites = 100;
  const auto write = [](Broker* broker, const char* prefix) {
    for (int i = 0; i < kWrites; ++i) EXPECT_OK(CreateDocument(*broker, absl::StrCat(prefix, i)));
  };
  std::thread other_writer(write, other.broker, "b");
  write(&broker_, "a");
  other_writer.join();
  EXPECT_LT(cluster_.election_count(0), kWrites / 2U);
}

TEST_F(ReplicaWriteTest, WithoutKafkaWritesFailWithTheReasonAndSearchesSucceed) {
  writer_.log_unreachable = follower_.log_unreachable = true;
  shard::v1::WriteRequest write;
  *write.mutable_target() =
      ValueOrDie(broker_.cluster().catalog.FetchView())->FindCollection("")->targets[0];
  write.add_mutations()->set_id("first");
  EXPECT_THAT(cluster_.client(0).Call(write, Clock::now() + 1s),
              FailsWith(StatusCode::kUnavailable, follower_.address() + ": Kafka is out of reach"));
  EXPECT_THAT(FormatHits(broker_, MakeSearchRequest("red")), SizeIs(1));
  EXPECT_EQ(ValueOrDie(broker_.GetStatus({})).shards(0).write_error(), "Kafka is out of reach");
}

TEST_F(ReplicaWriteTest, WriteWhoseResponseIsLostIsAppliedOnce) {
  writer_.on_lost_response = [] {};
  EXPECT_OK(CreateDocument(broker_, "second"));
  EXPECT_FALSE(writer_.on_lost_response);
}

TEST_F(ReplicaWriteTest, WriteInDoubtIsNotRetriedUnderANewCatalog) {
  const ReplicatedBroker other(cluster_.addresses());
  writer_.on_lost_response = [&] { EXPECT_OK(CreateCollection(*other.broker, "other")); };
  EXPECT_THAT(CreateDocument(broker_, "second"),
              FailsWith(StatusCode::kUnavailable, "may or may not"));
}

TEST_F(ReplicaWriteTest, CatalogUpdateWhoseResponseIsLostIsNotReportedAsAConflict) {
  writer_.on_lost_response = [] {};
  EXPECT_OK(CreateCollection(broker_, "once"));

  const ReplicatedBroker other(cluster_.addresses());
  (writer_.is_writer() ? writer_ : follower_).on_lost_response = [&] {
    EXPECT_OK(CreateCollection(*other.broker, "other"));
  };
  EXPECT_THAT(CreateCollection(broker_, "overtaken"),
              FailsWith(StatusCode::kUnavailable, "may or may not"));
}

TEST_F(ReplicaWriteTest, WaitingUntilSearchableWaitsForEveryReplica) {
  follower_.applies_lazily = true;
  ASSERT_OK(CreateDocument(broker_, "second", /*wait=*/true));
  EXPECT_THAT(
      FormatHits(*ReplicatedBroker({{follower_.address()}}).broker, MakeSearchRequest("red")),
      SizeIs(2));
}

TEST_F(ReplicaWriteTest, WaitUntilSearchableSurvivesACatalogChange) {
  follower_.paused = true;
  std::thread writer([&] { EXPECT_OK(CreateDocument(broker_, "second", /*wait=*/true)); });
  EXPECT_TRUE(WaitUntil([&] { return FormatHits(broker_, MakeSearchRequest("red")).size() == 2; }));
  EXPECT_OK(CreateCollection(broker_, "other"));
  follower_.paused = false;
  writer.join();
}

TEST_F(ReplicaWriteTest, UnconfirmedReplicaIsAwaitedForTheMaximumLag) {
  follower_.paused = true;
  const Clock::duration waited =
      MeasureDuration([&] { EXPECT_OK(CreateDocument(broker_, "second", /*wait=*/true)); });
  EXPECT_GT(waited, kMaxReplicaLag);
  EXPECT_LT(waited, 2 * kMaxReplicaLag);

  follower_.rebuilding = true;
  follower_.log_unreachable = true;
  follower_.paused = false;
  ASSERT_OK(broker_.GetStatus({}));
  EXPECT_LT(MeasureDuration([&] { EXPECT_OK(CreateDocument(broker_, "third", /*wait=*/true)); }),
            kMaxReplicaLag);
}

TEST_F(ReplicaWriteTest, ReadsFailOver) {
  v1::GetDocumentRequest get;
  get.set_id("first");
  const auto read = [&] {
    for (int i = 0; i < 2; ++i) EXPECT_OK(broker_.GetDocument(get));
    for (int i = 0; i < 2; ++i) EXPECT_THAT(Dump(broker_), SizeIs(1));
  };
  writer_.paused = true;
  EXPECT_LT(MeasureDuration(read), 4s);
  writer_.paused = false;
  follower_.log_unreachable = true;
  read();
  follower_.Kill();
  read();
  get.set_id("none");
  EXPECT_THAT(broker_.GetDocument(get), FailsWith(StatusCode::kNotFound, "no document"));
}

TEST_F(ReplicaWriteTest, ACheckNamesTheReplicaWithTheProblem) {
  follower_.log_unreachable = true;
  const v1::CheckCollectionResponse report = ValueOrDie(broker_.CheckCollection({}));
  EXPECT_THAT(report.problems(), ElementsAre(HasSubstr("replica " + follower_.address() + ": ")));
  EXPECT_EQ(report.documents(), 1);
  follower_.Kill();
  EXPECT_THAT(ValueOrDie(broker_.CheckCollection({})).problems(), SizeIs(0));
  EXPECT_OK(broker_.CompactCollection({}));
}

TEST_F(ReplicaWriteTest, StatusShowsEachReplica) {
  follower_.applies_lazily = follower_.lagging = true;
  ASSERT_OK(CreateDocument(broker_, "second"));
  v1::ShardStatus shard;
  ASSERT_TRUE(WaitUntil([&] {
    shard = ValueOrDie(broker_.GetStatus({})).shards(0);
    return shard.documents() == 2;
  }));
  ASSERT_THAT(shard.replicas(), SizeIs(2));
  EXPECT_EQ(shard.replicas(0).health(), v1::REPLICA_HEALTH_SERVING);
  EXPECT_TRUE(shard.replicas(0).writer());
  const v1::ReplicaStatus& follower = shard.replicas(1);
  EXPECT_EQ(follower.address(), follower_.address());
  EXPECT_EQ(follower.health(), v1::REPLICA_HEALTH_LAGGING);
  EXPECT_FALSE(follower.writer());
  EXPECT_EQ(follower.documents(), 1);
  EXPECT_EQ(follower.lag_records(), 1);
  EXPECT_EQ(follower.lag_seconds(), 7.5);
  EXPECT_GT(follower.disk_bytes(), 0);

  writer_.Kill();
  follower_.rebuilding = follower_.log_unreachable = true;
  shard = ValueOrDie(broker_.GetStatus({})).shards(0);
  EXPECT_THAT(shard.error(), HasSubstr("is rebuilding, and cannot go on: Kafka is out of reach"));
  EXPECT_EQ(shard.replicas(0).health(), v1::REPLICA_HEALTH_UNREACHABLE);
  EXPECT_THAT(shard.replicas(0).error(), HasSubstr("did not answer"));
  EXPECT_EQ(shard.replicas(1).health(), v1::REPLICA_HEALTH_REBUILDING);
}

}  // namespace
}  // namespace fieldstone::broker
