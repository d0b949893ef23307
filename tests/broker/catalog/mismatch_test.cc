// Tests brokers whose shard list does not match the data that the shards hold.

#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "broker/server/broker_server.h"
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

class MismatchTest : public testing::Test {
 protected:
  MismatchTest() { Upsert(cluster_.broker(), RandomText(1).Documents(100, 100)); }

  // Expects every kind of call through `shards` to fail with `text`, and to change nothing.
  void ExpectRejected(const std::vector<std::string>& shards, const std::string& text) {
    const std::vector<std::string> before = FormatHits(cluster_.broker(), query_);
    const auto is_rejected = FailsWith(StatusCode::kFailedPrecondition, text);
    const auto broker = MakeRemoteBroker(shards);
    v1::SearchRequest partial = query_;
    partial.set_allow_partial(true);
    EXPECT_THAT(TrySearch(*broker, query_), is_rejected);
    EXPECT_THAT(TrySearch(*broker, partial), is_rejected);
    EXPECT_THAT(broker->UpsertDocuments(upsert_), is_rejected);
    EXPECT_THAT(broker->ListCollections({}), is_rejected);
    EXPECT_THAT(broker->GetStatus({}), is_rejected);
    EXPECT_EQ(FormatHits(cluster_.broker(), query_), before);
  }

  TestCluster cluster_{3, Transport::kRemote};
  const std::vector<std::string> addresses_ = cluster_.addresses();
  const v1::SearchRequest query_ = MakeSearchRequest("w0 w1");
  const v1::UpsertDocumentsRequest upsert_ = MakeUpsertRequest(RandomText(2).Documents(100, 1000));
};

TEST_F(MismatchTest, ReorderedList) {
  ExpectRejected({addresses_[0], addresses_[2], addresses_[1]},
                 "(" + addresses_[2] + ") holds the data of shard 2");
}

TEST_F(MismatchTest, ShorterList) {
  ExpectRejected({addresses_[0], addresses_[1]}, "formed with 3 shards, but this broker has 2");
}

TEST_F(MismatchTest, LongerList) {
  TestShard extra;
  ExpectRejected({addresses_[0], addresses_[1], addresses_[2], extra.address()},
                 "but this broker has 4");
  EXPECT_EQ(extra.shard().Describe().catalog().revision(), 0U);
}

TEST_F(MismatchTest, DuplicateShard) {
  ExpectRejected({addresses_[0], addresses_[1], addresses_[1]}, "are the same shard");
  const TestShard empty;
  ExpectRejected({empty.address(), empty.address()}, "are the same shard");
}

TEST_F(MismatchTest, AShardOfAnotherCluster) {
  TestCluster other(3, Transport::kRemote);
  Upsert(other.broker(), {});
  ExpectRejected({addresses_[0], other.shard(1).address(), addresses_[2]}, "different clusters");
}

TEST_F(MismatchTest, ABrokerListedAsAShard) {
  const auto server = ValueOrDie(StartBrokerServer(cluster_.broker(), {.listen = "127.0.0.1:0"}));
  ExpectRejected({server->address()}, "is not a shard");
}

TEST_F(MismatchTest, AnotherAnalyzerVersion) {
  const auto proxy = StartShardProxy(addresses_[1], {.description = [](auto& description) {
                                       description.set_analyzer_version("old");
                                     }});
  ExpectRejected({addresses_[0], proxy->address(), addresses_[2]},
                 "analyses text with version 'old'");
}

TEST_F(MismatchTest, AnalyzerVersionChangesAfterTheCatalogWasFetched) {
  std::atomic<bool> changed = false;
  const auto proxy = StartShardProxy(
      addresses_[1],
      {.description =
           [&](auto& description) {
             if (changed) description.set_analyzer_version("new");
           },
       .steps = [](auto& request) { request.set_analyzer_version("not the shard's"); }});
  const auto broker = MakeRemoteBroker({addresses_[0], proxy->address(), addresses_[2]});
  ASSERT_OK(broker->GetCollection({}));
  changed = true;
  EXPECT_THAT(TrySearch(*broker, query_), FailsWith(StatusCode::kFailedPrecondition, "'new'"));
}

TEST_F(MismatchTest, AWipedShardIsRejectedOrSkippedButNeverTreatedAsEmpty) {
  for (const int wiped : {2, 0}) {
    ASSERT_OK(cluster_.broker().GetCollection({}));
    cluster_.shard(wiped).RestartEmpty();
    const auto is_rejected = FailsWith(StatusCode::kFailedPrecondition,
                                       "(" + addresses_[wiped] + ") has an empty data directory");
    EXPECT_TRUE(WaitUntil([&] {
      const auto result = TrySearch(cluster_.broker(), query_);
      EXPECT_FALSE(result.ok());
      return testing::Value(result, is_rejected);
    }));
    EXPECT_THAT(cluster_.broker().UpsertDocuments(upsert_), is_rejected);
    EXPECT_THAT(cluster_.broker().UpsertDocuments(MakeUpsertRequest({}, "new")), is_rejected);
    EXPECT_THAT(ValueOrDie(cluster_.broker().GetStatus({})).shards(wiped).error(),
                HasSubstr("empty"));
    EXPECT_EQ(cluster_.shard(wiped).shard().Describe().catalog().revision(), 0U);
  }
  v1::SearchRequest partial = query_;
  partial.set_allow_partial(true);
  const v1::SearchResponse response = ValueOrDie(TrySearch(cluster_.broker(), partial));
  EXPECT_THAT(response.unreachable(),
              ElementsAre(HasSubstr(addresses_[0]), HasSubstr(addresses_[2])));
  EXPECT_GT(response.hits_size(), 0);
}

TEST_F(MismatchTest, IsLoggedOnce) {
  const auto log = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(10);
  const auto original_logger = spdlog::default_logger();
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("test", log));
  ExpectRejected({addresses_[1], addresses_[0], addresses_[2]}, "holds the data of");
  spdlog::set_default_logger(original_logger);
  EXPECT_THAT(log->last_formatted(), ElementsAre(HasSubstr("holds the data of shard 1")));
}

}  // namespace
}  // namespace fieldstone::broker
